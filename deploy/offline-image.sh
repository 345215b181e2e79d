#!/usr/bin/env bash
# Builds the Containerfile where no image can be pulled: from a binary that is already built, on a base image with
# only the libraries which that binary loads. It needs buildah.
#
#   deploy/offline-image.sh BINARY ARCHIVE.tar
#
# The archive contains the image localhost/inducta:offline.
set -euo pipefail

[ $# = 2 ] || { echo "usage: $0 BINARY ARCHIVE.tar" >&2; exit 2; }
binary=$1 archive=$2
base_image=localhost/inducta-base:offline image=localhost/inducta:offline
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT

mkdir -p "$work_directory/base/root" "$work_directory/build"
ldd "$binary" | grep -o '/[^ ]*' | xargs cp --dereference --parents --target-directory "$work_directory/base/root"
printf 'FROM scratch\nCOPY root /\n' >"$work_directory/base/Containerfile"
buildah build --quiet --tag $base_image "$work_directory/base"

strip -o "$work_directory/build/inducta" "$binary"
buildah build --quiet --tag $image --file "$(dirname "$0")/Containerfile" \
  --build-arg RUNTIME_IMAGE=$base_image --build-context build="$work_directory/build" "$work_directory/build"
rm -f "$archive"
buildah push --quiet $image "docker-archive:$archive:$image"
