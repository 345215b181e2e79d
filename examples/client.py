"""Runs a campaign on a coordinator over gRPC, requests a design and control currents, and downloads DB1.

docs/api.md says how to generate the modules that it imports.
"""

import argparse
import os
from pathlib import Path

import grpc
from inducta.v1 import campaigns_pb2, campaigns_pb2_grpc, exports_pb2, exports_pb2_grpc, queries_pb2, queries_pb2_grpc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("study", type=Path)
parser.add_argument("temperature_c", type=float)
parser.add_argument("--address", default="127.0.0.1:7420")
arguments = parser.parse_args()

token = os.environ.get("INDUCTA_TOKEN") or Path("inducta-data/token").read_text().strip()
metadata = [("authorization", f"Bearer {token}")]

with grpc.insecure_channel(arguments.address) as channel:
    campaigns = campaigns_pb2_grpc.CampaignsStub(channel)
    study = campaigns_pb2.StudyFile(file_name=arguments.study.name, text=arguments.study.read_text(encoding="utf-8"))
    campaign = campaigns.Submit(campaigns_pb2.SubmitRequest(study=study), metadata=metadata)
    *_, campaign = campaigns.Watch(campaigns_pb2.CampaignRequest(campaign=campaign.id), metadata=metadata)
    if campaign.state != campaigns_pb2.CAMPAIGN_STATE_FINISHED:
        raise SystemExit(f"campaign {campaign.id} did not finish: {campaign.error}")

    queries = queries_pb2_grpc.QueriesStub(channel)
    request_fields = {"campaign": campaign.id, "target": {"temperature_c": [arguments.temperature_c]}}
    answers = {
        "design": queries.Design(queries_pb2.DesignRequest(**request_fields), metadata=metadata, timeout=600).answer,
        "control": queries.Control(queries_pb2.ControlRequest(**request_fields), metadata=metadata, timeout=10),
    }
    for name, answer in answers.items():
        variables = ", ".join(f"{variable.name} = {variable.value:.5g}" for variable in answer.solution.variables)
        print(f"{name}: {variables}; off by {answer.max_deviation_k:.1f} K")

    request = exports_pb2.ExportRequest(campaign=campaign.id, file_name="db1.parquet")
    chunks = exports_pb2_grpc.ExportsStub(channel).Export(request, metadata=metadata)
    Path(f"{campaign.id}-db1.parquet").write_bytes(b"".join(chunk.content for chunk in chunks))
