//! The order of `sort` and `sortBy`, whose comparisons can fail.

use crate::context::Context;
use crate::error::{Error, Result};
use crate::eval::operators::ordered;
use crate::syntax::Binary;
use crate::value::Value;

/// Up to this length Go sorts by insertion, which fixes where NaN ends up. Beyond it, NaN's place is arbitrary.
const SHORT: usize = 12;

/// The places of `keys` in sorted order. Equal keys keep their order.
pub fn order(keys: &[Value], direction: Option<&Value>, context: &mut Context) -> Result<Vec<usize>> {
    let operator = match direction.map(Value::as_text).transpose()? {
        None | Some(b"asc") => Binary::Less,
        Some(b"desc") => Binary::Greater,
        Some(_) => return Err(Error::new(r#"the order must be "asc" or "desc""#)),
    };
    if keys.len() > SHORT && keys.iter().any(|key| matches!(key, Value::Float(number) if number.is_nan())) {
        return Err(Error::new("NaN has no place in an order").remedy("drop it first with filter(list, !isNaN(#))"));
    }
    let mut places: Vec<usize> = (0..keys.len()).collect();
    sort(&mut places, &mut |one, other| {
        context.spend_steps(1)?;
        ordered(operator, &keys[one], &keys[other], context)
    })?;
    Ok(places)
}

fn sort(places: &mut [usize], before: &mut impl FnMut(usize, usize) -> Result<bool>) -> Result<()> {
    if places.len() <= SHORT {
        for mut next in 1..places.len() {
            while next > 0 && before(places[next], places[next - 1])? {
                places.swap(next, next - 1);
                next -= 1;
            }
        }
        return Ok(());
    }
    let mut halves = places.to_vec();
    let (left, right) = halves.split_at_mut(places.len() / 2);
    sort(left, before)?;
    sort(right, before)?;
    let (mut left, mut right) = (&*left, &*right);
    for place in places {
        let from_right = left.is_empty() || !right.is_empty() && before(right[0], left[0])?;
        let half = if from_right { &mut right } else { &mut left };
        (*place, *half) = (half[0], &half[1..]);
    }
    Ok(())
}
