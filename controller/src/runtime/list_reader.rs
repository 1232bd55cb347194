//! Decodes a LIST response one item at a time, so that memory is bounded by the largest item and not by the page.

use std::io::{Error, ErrorKind, Result};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::io::{AsyncRead, AsyncReadExt};

const MIN_READ_BYTES: usize = 256 << 10;
/// etcd stores at most 1.5 MiB for an object by default, and JSON escapes can make that six times as long.
pub const MAX_OBJECT_BYTES: usize = 16 << 20;

pub struct ListReader<R> {
    body: R,
    buffer: Vec<u8>,
    /// The index in `buffer` of the first byte that has not been decoded.
    offset: usize,
    is_in_items: bool,
    /// Complete once [`ListReader::read_item`] has returned `None`: in a list of custom resources it follows `items`.
    pub metadata: ListMeta,
}

impl<R: AsyncRead + Unpin> ListReader<R> {
    pub fn new(body: R) -> Self {
        Self { body, buffer: Vec::new(), offset: 0, is_in_items: false, metadata: ListMeta::default() }
    }

    /// Returns `None` at the end of the list. A truncated body is an error.
    pub async fn read_item<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        loop {
            match (self.read_delimiter().await?, self.is_in_items) {
                (b'{' | b',', false) => self.read_field().await?,
                (b'[' | b',', true) if self.peek_byte().await? == b']' => {}
                (b'[' | b',', true) => return self.read_value().await.map(Some),
                (b']', true) => self.is_in_items = false,
                (b'}', false) => return Ok(None),
                _ => return Err(Error::other("the response is not a JSON list object")),
            }
        }
    }

    async fn read_field(&mut self) -> Result<()> {
        let key: String = self.read_value().await?;
        if self.read_delimiter().await? != b':' {
            return Err(Error::other("the response is not a JSON list object"));
        }
        match key.as_str() {
            "items" if self.peek_byte().await? == b'[' => self.is_in_items = true,
            "metadata" => self.metadata = self.read_value().await?,
            _ => drop(self.read_value::<IgnoredAny>().await?),
        }
        Ok(())
    }

    async fn read_value<T: DeserializeOwned>(&mut self) -> Result<T> {
        loop {
            let unread = &self.buffer[self.offset..];
            let error = {
                let mut values = serde_json::Deserializer::from_slice(unread).into_iter();
                match values.next() {
                    Some(Ok(value)) => {
                        self.offset += values.byte_offset();
                        return Ok(value);
                    }
                    Some(Err(error)) => Error::from(error),
                    None => ErrorKind::UnexpectedEof.into(),
                }
            };
            // serde_json reports a truncated number as a syntax error, so any error may only mean a short buffer.
            if unread.len() >= MAX_OBJECT_BYTES || !self.fill_buffer().await? {
                return Err(error);
            }
        }
    }

    async fn read_delimiter(&mut self) -> Result<u8> {
        let byte = self.peek_byte().await?;
        self.offset += 1;
        Ok(byte)
    }

    /// Skips whitespace.
    async fn peek_byte(&mut self) -> Result<u8> {
        loop {
            match self.buffer.get(self.offset) {
                Some(byte) if byte.is_ascii_whitespace() => self.offset += 1,
                Some(byte) => return Ok(*byte),
                None => {
                    if !self.fill_buffer().await? {
                        return Err(ErrorKind::UnexpectedEof.into());
                    }
                }
            }
        }
    }

    /// At least doubles the unread bytes, so that repeated attempts to decode a large item take linear time in total.
    /// Returns false at the end of the body.
    async fn fill_buffer(&mut self) -> Result<bool> {
        self.buffer.drain(..std::mem::take(&mut self.offset));
        let byte_count = self.buffer.len().max(MIN_READ_BYTES) as u64;
        Ok((&mut self.body).take(byte_count).read_to_end(&mut self.buffer).await? > 0)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use serde_json::{Value, json};

    use super::*;

    /// Returns the items, the continue token and the largest size of the buffer.
    fn read_list(body: &str) -> Result<(Vec<Value>, Option<String>, usize)> {
        let mut reader = ListReader::new(body.as_bytes());
        let (mut items, mut peak_bytes) = (Vec::new(), 0);
        while let Some(item) = reader.read_item().now_or_never().unwrap()? {
            items.push(item);
            peak_bytes = peak_bytes.max(reader.buffer.len());
        }
        Ok((items, reader.metadata.continue_, peak_bytes))
    }

    #[test]
    fn metadata_is_read_before_or_after_the_items() {
        for body in [
            r#"{"kind":"List","metadata":{"continue":"next"},"items":[{"a":1},{"b":"]}"}]}"#,
            "{ \"items\" : [ {\"a\": 1} ,\n {\"b\": \"]}\"} ] , \"metadata\": {\"continue\": \"next\"} }\n",
        ] {
            let (items, token, _) = read_list(body).unwrap();
            assert_eq!((items, token.as_deref()), (vec![json!({"a": 1}), json!({"b": "]}"})], Some("next")));
        }
        for body in [r#"{"items":[]}"#, r#"{"items":null,"metadata":{}}"#] {
            assert_eq!(read_list(body).unwrap().0, [] as [Value; 0]);
        }
    }

    #[test]
    fn a_truncated_list_is_an_error_at_every_length() {
        let body = r#"{"metadata":{},"items":[{"a":-1.5},{"b":"é"}]}"#;
        for (length, _) in body.char_indices() {
            assert!(read_list(&body[..length]).is_err(), "{}", &body[..length]);
        }
    }

    #[test]
    fn the_buffer_is_bounded_by_the_largest_item() {
        let item = json!({"text": "é".repeat(250_000), "number": -1.5});
        let (items, _, peak_bytes) = read_list(&json!({"items": vec![&item; 20]}).to_string()).unwrap();
        assert_eq!(items, vec![item; 20]);
        assert!(peak_bytes <= 1 << 20, "{peak_bytes}");
    }
}
