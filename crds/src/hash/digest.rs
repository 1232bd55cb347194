//! Compares pod templates by meaning, without keeping them.
//!
//! A template is read in one pass with no tree built. An object's hash is the sum of its fields' hashes, so their order
//! does not matter, and a field that holds its default adds nothing, so it does not matter who filled it in.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128, xxh3_128_with_seed};

use super::image::is_latest;
use super::{TEMPLATE_PATH, read_template};
use crate::fields::{Checked, Field, Kind, Literal, POD_TEMPLATE_SPEC, Role, Scalar};
use crate::quantity::Amount;
use crate::{FieldError, decode, names};

/// What a pod template means. It is the same in every release and on every machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TemplateDigest {
    /// Covers the fields of Kubernetes 1.34. Defaults, the spelling of quantities, empty lists and the pod-template
    /// hash label make no difference, so a Rollout's template agrees with its ReplicaSet's.
    pub known: u128,
    /// Covers any other fields.
    pub unknown: Option<u64>,
}

/// Digests a pod template. It fails if a known field has the wrong type.
pub fn template_digest(json: &str) -> Result<TemplateDigest, FieldError> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    Reader::of(Kind::Object(POD_TEMPLATE_SPEC))
        .deserialize(&mut deserializer)
        .and_then(|summary| deserializer.end().map(|()| summary.digest))
        // Only a failure pays for the slower reading that names the field.
        .map_err(|error| read_template(json).err().unwrap_or_else(|| decode::not_json(TEMPLATE_PATH, &error)))
}

/// One JSON value. The hash of every zero value, null included, is 0.
#[derive(Clone, Copy, Default)]
struct Summary {
    digest: TemplateDigest,
    present: bool,
    /// For an image: whether its tag is `latest`.
    latest: bool,
}

impl Summary {
    fn new(known: u128) -> Self {
        Self { digest: TemplateDigest { known, unknown: None }, present: true, latest: false }
    }

    fn add_known(&mut self, place: u64, hash: u128) {
        self.digest.known = self.digest.known.wrapping_add(placed(place, hash));
    }

    fn add_unknown(&mut self, place: u64, hash: Option<impl Into<u128>>) {
        if let Some(hash) = hash {
            let sum = self.digest.unknown.unwrap_or(0).wrapping_add(placed(place, hash.into()) as u64);
            self.digest.unknown = Some(sum);
        }
    }
}

fn placed(place: u64, hash: u128) -> u128 {
    xxh3_128_with_seed(&hash.to_le_bytes(), place)
}

fn hash_scalar(scalar: Scalar<'_>) -> u128 {
    match scalar {
        Scalar::Text("") | Scalar::Int(0) | Scalar::Bool(false) => 0,
        Scalar::Text(text) => xxh3_128(text.as_bytes()),
        Scalar::Int(number) => placed(1, number.cast_unsigned().into()),
        Scalar::Float(number) => placed(2, number.to_bits().into()),
        Scalar::Bool(true) => 1,
    }
}

fn hash_amount(Amount { negative, digits, exponent }: Amount) -> u128 {
    if digits == 0 { 0 } else { placed(u64::from(exponent.cast_unsigned()) << 1 | u64::from(negative), digits) }
}

fn hash_literal(literal: Literal) -> u128 {
    match literal {
        Literal::Text(text) => hash_scalar(Scalar::Text(text)),
        Literal::Int(number) => hash_scalar(Scalar::Int(number)),
        Literal::Bool(flag) => hash_scalar(Scalar::Bool(flag)),
        Literal::Empty => 0,
    }
}

/// Reads one value. Without a kind, any JSON will do.
#[derive(Clone, Copy)]
struct Reader {
    kind: Option<Kind>,
    role: Role,
    in_map: bool,
}

impl Reader {
    const ANY: Self = Self { kind: None, role: Role::Plain, in_map: false };

    fn of(kind: Kind) -> Self {
        Self { kind: Some(kind), ..Self::ANY }
    }

    fn scalar<E: de::Error>(self, scalar: Scalar<'_>) -> Result<Summary, E> {
        let checked = self.kind.map_or(Some(Checked::Plain(scalar)), |kind| kind.check(scalar));
        let mut summary = Summary::new(match checked.ok_or_else(wrong_type)? {
            Checked::Plain(scalar) => hash_scalar(scalar),
            Checked::Quantity(quantity) if self.in_map => hash_amount(quantity.amount.in_whole_thousandths()),
            Checked::Quantity(quantity) => hash_amount(quantity.amount),
        });
        summary.latest = self.role == Role::Image && matches!(scalar, Scalar::Text(image) if is_latest(image));
        Ok(summary)
    }

    fn object<'de, A: MapAccess<'de>>(self, fields: &'static [Field], mut map: A) -> Result<Summary, A::Error> {
        let mut object = Summary::new(0);
        let (mut latest, mut pull_policy, mut account, mut account_alias) = (false, 0, 0, 0);
        while let Some((place, field)) = map.next_key_seed(Key(|key: &str| fields.iter().find(|f| f.name == key)))? {
            let Some(field) = field else {
                let value = map.next_value_seed(Self::ANY)?;
                object.add_unknown(place, value.present.then_some(value.digest.known));
                continue;
            };
            let role = if self.role == Role::PodMetadata && field.name == "labels" { self.role } else { field.role };
            let value = map.next_value_seed(Self { role, ..Self::of(field.kind) })?;
            let hash = value.digest.known;
            latest |= value.latest;
            object.add_unknown(place, value.digest.unknown);
            let is_set = if field.pointer { value.present } else { hash != 0 };
            match field.role {
                Role::PullPolicy => pull_policy = hash,
                Role::Account => account = hash,
                Role::AccountAlias => account_alias = hash,
                _ if is_set && field.default.map(hash_literal) != Some(hash) => object.add_known(place, hash),
                _ => {}
            }
        }
        if pull_policy != 0 && pull_policy != hash_scalar(Scalar::Text(if latest { "Always" } else { "IfNotPresent" }))
        {
            object.add_known(xxh3_64(b"imagePullPolicy"), pull_policy);
        }
        if let Some(account) = [account, account_alias].into_iter().find(|hash| *hash != 0) {
            object.add_known(xxh3_64(b"serviceAccountName"), account);
        }
        Ok(object)
    }

    fn entries<'de, A: MapAccess<'de>>(self, item: Option<Kind>, mut map: A) -> Result<Summary, A::Error> {
        let mut entries = Summary::new(0);
        let is_hash_label = |key: &str| self.role == Role::PodMetadata && key == names::LABEL_POD_TEMPLATE_HASH;
        while let Some((place, skip)) = map.next_key_seed(Key(is_hash_label))? {
            if skip {
                map.next_value::<IgnoredAny>()?;
            } else {
                let value = map.next_value_seed(Self { kind: item, in_map: true, ..Self::ANY })?;
                entries.add_known(place, value.digest.known);
            }
        }
        Ok(entries)
    }
}

fn wrong_type<E: de::Error>() -> E {
    E::custom("a field has the wrong type")
}

impl<'de> DeserializeSeed<'de> for Reader {
    type Value = Summary;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Summary, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader {
    type Value = Summary;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("part of a pod template")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Summary, E> {
        Ok(Summary::default())
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Summary, E> {
        self.scalar(Scalar::Bool(flag))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Summary, E> {
        self.scalar(Scalar::Int(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Summary, E> {
        self.scalar(number.try_into().map_or(Scalar::Float(number as f64), Scalar::Int))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Summary, E> {
        self.scalar(Scalar::number(number))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Summary, E> {
        self.scalar(Scalar::Text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Summary, A::Error> {
        let reader = match self.kind {
            Some(Kind::List(item)) => Self::of(*item),
            None => Self::ANY,
            Some(_) => return Err(wrong_type()),
        };
        let mut list = Summary::default();
        let mut index = 0;
        while let Some(item) = items.next_element_seed(reader)? {
            list.present = true;
            list.add_known(index, item.digest.known);
            list.add_unknown(index, item.digest.unknown);
            index += 1;
        }
        Ok(list)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Summary, A::Error> {
        match self.kind {
            Some(Kind::Object(fields)) => self.object(fields, map),
            Some(Kind::Map(item)) => self.entries(Some(*item), map),
            None => self.entries(None, map),
            Some(_) => Err(wrong_type()),
        }
    }
}

/// Reads a key without copying it, and gives its hash and what the function makes of it.
struct Key<F>(F);

impl<'de, T, F: FnOnce(&str) -> T> DeserializeSeed<'de> for Key<F> {
    type Value = (u64, T);

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<T, F: FnOnce(&str) -> T> Visitor<'_> for Key<F> {
    type Value = (u64, T);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<Self::Value, E> {
        Ok((xxh3_64(key.as_bytes()), self.0(key)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use serde_json::{Value, json};

    use super::*;
    use crate::fields::samples::{self, Fill};

    fn of_spec(spec: Value) -> TemplateDigest {
        template_digest(&json!({"spec": spec}).to_string()).unwrap()
    }

    fn leaves(value: &Value, pointer: String) -> Vec<String> {
        match value {
            Value::Object(fields) => fields.iter().flat_map(|(key, v)| leaves(v, format!("{pointer}/{key}"))).collect(),
            Value::Array(items) => leaves(&items[0], format!("{pointer}/0")),
            _ => vec![pointer],
        }
    }

    /// The stored form is a ReplicaSet's template as Kubernetes 1.34 returned it.
    #[test]
    fn a_template_agrees_with_its_stored_form() {
        let expected = TemplateDigest { known: 164488310578509335693040552964528666772, unknown: None };
        assert_eq!(template_digest(include_str!("../../testdata/template-as-written.json")), Ok(expected));
        assert_eq!(template_digest(include_str!("../../testdata/template-as-stored.json")), Ok(expected));
    }

    #[test]
    fn every_field_counts() {
        let mut template = samples::template(Fill::Set);
        template["spec"].as_object_mut().unwrap().remove("serviceAccount");
        let mut seen = HashSet::from([template_digest(&template.to_string()).unwrap()]);
        for pointer in leaves(&template, String::new()) {
            let old = template.pointer(&pointer).cloned().unwrap();
            *template.pointer_mut(&pointer).unwrap() = match old {
                Value::Bool(_) => json!(false),
                Value::Number(_) => json!(8),
                _ => json!("8"),
            };
            assert!(seen.insert(template_digest(&template.to_string()).unwrap()), "{pointer}");
            *template.pointer_mut(&pointer).unwrap() = old;
        }
        assert!(seen.len() > 500);
    }

    #[test]
    fn tells_apart_what_kubernetes_does() {
        let container = |fields: Value| json!({"containers": [fields]});
        for (one, other) in [
            (json!({}), json!({"terminationGracePeriodSeconds": 0})),
            (json!({}), json!({"automountServiceAccountToken": false})),
            (json!({}), json!({"affinity": {}})),
            (json!({}), json!({"nodeSelector": {"a": ""}})),
            (json!({}), json!({"nodeSelector": {"rollouts-pod-template-hash": "a"}})),
            (json!({"serviceAccount": "a"}), json!({"serviceAccount": "b"})),
            (container(json!({"args": ["a", "b"]})), container(json!({"args": ["b", "a"]}))),
            (container(json!({"args": [""]})), container(json!({}))),
            (container(json!({"image": "a:1"})), container(json!({"image": "a:1", "imagePullPolicy": "Always"}))),
            (container(json!({"image": "a"})), container(json!({"image": "a", "imagePullPolicy": "IfNotPresent"}))),
        ] {
            assert_ne!(of_spec(one.clone()).known, of_spec(other.clone()).known, "{one} {other}");
        }
    }

    #[test]
    fn unknown_fields_are_digested_apart() {
        let with = |novel: Value| of_spec(json!({"containers": [{"name": "a", "novel": novel}]}));
        let plain = of_spec(json!({"containers": [{"name": "a"}]}));
        assert_eq!((plain.unknown, with(json!(null))), (None, plain));
        let digests = [json!(false), json!({"a": 1}), json!({"a": 2}), json!([{"a": 1}])].map(with);
        assert!(digests.iter().all(|digest| digest.known == plain.known));
        assert_eq!(digests.iter().filter_map(|digest| digest.unknown).collect::<HashSet<_>>().len(), 4);
    }

    #[test]
    fn bad_input_names_the_field() {
        let error = template_digest(r#"{"spec":{"containers":[{"env":[{"value":true}]}]}}"#).unwrap_err();
        assert_eq!(
            error.to_string(),
            "spec.template.spec.containers[0].env[0].value: Invalid value: true: must be a string; put it in quotes"
        );
        for json in ["", "[]", "{} {}", &r#"{"novel":"#.repeat(100_000)] {
            assert_eq!(template_digest(json).unwrap_err().path, TEMPLATE_PATH);
        }
    }
}
