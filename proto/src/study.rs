//! Conversions between a study and its protobuf message.

use inducta_study::{Study, StudyError};

use crate::StudyFile;

impl From<&Study> for StudyFile {
    fn from(study: &Study) -> Self {
        Self { file_name: study.file_name().to_owned(), text: study.render_source() }
    }
}

impl StudyFile {
    pub fn parse(&self) -> Result<Study, StudyError> {
        Study::parse(&self.file_name, &self.text)
    }
}
