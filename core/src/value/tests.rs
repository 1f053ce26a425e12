use super::Item::{Bool, Float, Int, List, Map, Null, Serialized, String};
use super::*;
use crate::{ErrorKind, Result};

const ROW: [Item; 9] = [
    Map(3),
    String(b"tags"),
    List(2),
    Null,
    String(b"x"),
    Int(7),
    Float(0.5),
    String(b"n"),
    Int(-3),
];

fn encode(items: &[Item]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = ValueWriter::new(&mut bytes);
    items.iter().for_each(|item| writer.item(*item));
    bytes
}

fn added(stored: &[Item], field: Option<&str>, by: Number) -> Result<Vec<u8>> {
    let stored = (!stored.is_empty()).then(|| encode(stored));
    let mut out = b"stale".to_vec();
    add(stored.as_deref(), field.map(str::as_bytes), by, &mut out).map(|_| out)
}

#[test]
fn version_1_has_these_bytes() {
    assert_eq!(encode(&[Int(258)]), b"\x01\x03\x02\x01\0\0\0\0\0\0");
    assert_eq!(encode(&[Float(1.0)]), b"\x01\x04\0\0\0\0\0\0\xf0\x3f");
    assert_eq!(encode(&[Serialized(b"N;")]), b"\x01\x09\x02N;");
    assert_eq!(encode(&[String(&[0; 128])])[..5], *b"\x01\x06\x80\x01\0");
    assert_eq!(
        encode(&ROW),
        b"\x01\x08\x03\x84tags\x07\x02\x00\x81x\x05\x0e\x04\0\0\0\0\0\0\xe0\x3f\x81n\x05\x05"
    );
}

#[test]
fn items_come_back() {
    let long = [b'x'; 70_000];
    let mut items = vec![List(0), Null, Bool(true), Bool(false), Float(f64::INFINITY), Map(0)];
    items.extend([i64::MIN, -65, -64, -1, 0, 63, 64, i64::MAX].map(Int));
    items.extend([0, 127, 128, long.len()].map(|length| String(&long[..length])));
    items[0] = List(items.len() as u32 - 1);
    let bytes = encode(&items);
    let mut reader = ValueReader::new(&bytes).unwrap();
    items.iter().for_each(|item| assert_eq!(reader.item().unwrap(), *item));
    reader.finish().unwrap();
}

#[test]
fn malformed_values_are_refused() {
    let row = encode(&ROW);
    (0..row.len()).for_each(|length| assert!(validate(&row[..length]).is_err()));
    assert!(validate(&encode(&[Null, Null])).is_err());
    assert!(validate(&encode(&[Map(1), Null, Null])).is_err());
    assert!(validate(&encode(&[List(1), Serialized(b"N;")])).is_err());
    assert!(ValueReader::new(&encode(&[List(u32::MAX)])).unwrap().item().is_err());
    assert!(validate(b"\x02\x00").unwrap_err().message().contains("format version 2"));
}

#[test]
fn depth_is_limited() {
    let nested = |depth| encode(&[vec![List(1); depth], vec![Null]].concat());
    assert!(validate(&nested(MAX_DEPTH)).is_ok());
    assert!(validate(&nested(MAX_DEPTH + 1)).is_err());
}

#[test]
fn mutated_values_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let row = encode(&ROW);
    for _ in 0..20_000 {
        let mut bytes = row.clone();
        for _ in 0..random.usize(1..4) {
            let highest = random.choice([10, 255]).unwrap();
            bytes[random.usize(1..row.len())] = random.u8(..=highest);
        }
        let mut out = Vec::new();
        let sum = add(Some(&bytes), Some(b"n"), Number::Int(1), &mut out);
        let _ = (identical(&bytes, &row), serialized_depth(&bytes));
        if sum.is_ok() && validate(&bytes).is_ok() {
            validate(&out).unwrap();
        }
    }
}

#[test]
fn comparison_is_that_of_php() {
    let same = |a: &[Item], b: &[Item]| identical(&encode(a), &encode(b)).unwrap();
    assert!(same(&ROW, &ROW));
    assert!(same(&[List(1), Float(0.0)], &[List(1), Float(-0.0)]));
    assert!(!same(&[Float(f64::NAN)], &[Float(f64::NAN)]));
    assert!(!same(&[Int(1)], &[Float(1.0)]));
    assert!(!same(&[List(2), Null, Null], &[List(1), Null]));
    assert!(!same(&[Serialized(b"N;")], &[String(b"N;")]));
}

#[test]
fn numbers_add_up() {
    let one = Number::Int(1);
    assert_eq!(added(&[], None, one).unwrap(), encode(&[Int(1)]));
    assert_eq!(added(&[Int(2)], None, Number::Float(0.5)).unwrap(), encode(&[Float(2.5)]));
    assert_eq!(added(&[Int(i64::MAX)], None, one).unwrap_err().kind(), ErrorKind::Overflow);
    let huge = added(&[Float(f64::MAX)], None, Number::Float(f64::MAX));
    assert_eq!(huge.unwrap_err().kind(), ErrorKind::Overflow);
    assert_eq!(added(&[String(b"1")], None, one).unwrap_err().kind(), ErrorKind::WrongType);
}

#[test]
fn fields_add_up() {
    let with = |stored: &[Item], field| added(stored, Some(field), Number::Int(1));
    assert_eq!(with(&[], "n").unwrap(), encode(&[Map(1), String(b"n"), Int(1)]));
    assert_eq!(with(&ROW, "7").unwrap(), encode(&[&ROW[..6], &[Float(1.5)], &ROW[7..]].concat()));
    let appended = [&[Map(4)], &ROW[1..], &[String(b"07"), Int(1)]].concat();
    assert_eq!(with(&ROW, "07").unwrap(), encode(&appended));
    let list = [List(1), Int(63)];
    assert_eq!(with(&list, "0").unwrap(), encode(&[List(1), Int(64)]));
    assert_eq!(with(&list, "1").unwrap(), encode(&[List(2), Int(63), Int(1)]));
    assert_eq!(with(&list, "2").unwrap(), encode(&[Map(2), Int(0), Int(63), Int(2), Int(1)]));
    assert_eq!(with(&ROW, "tags").unwrap_err().kind(), ErrorKind::WrongType);
    assert_eq!(with(&[Int(1)], "n").unwrap_err().kind(), ErrorKind::WrongType);
}

#[test]
fn serialized_depth_ignores_braces_in_data() {
    assert_eq!(serialized_depth(br#"E:3:"A:C";"#), 0);
    assert_eq!(serialized_depth(br#"a:2:{i:0;s:4:"{{"{";i:1;O:1:"C":1:{s:1:"}";a:0:{}}}"#), 3);
    assert_eq!(serialized_depth(br#"a:2:{i:0;C:1:"A":3:{{{{}i:1;a:0:{}}"#), 2);
    assert_eq!(serialized_depth(br#"C:1:"A":18:{C:1:"A":6:{a:0:{}}}"#), 3);
}

const SERIALIZED_ROW: &[u8] = br#"a:2:{s:1:"o";O:1:"C":1:{s:1:"n";i:5;}i:7;d:0.5;}"#;

#[test]
fn fields_of_a_serialized_array_add_up() {
    let with = |field, by| added(&[Serialized(SERIALIZED_ROW)], Some(field), by);
    let text = |text: &str| encode(&[Serialized(text.as_bytes())]);
    let object = r#"s:1:"o";O:1:"C":1:{s:1:"n";i:5;}"#;
    let one = Number::Int(1);
    assert_eq!(with("7", one).unwrap(), text(&format!("a:2:{{{object}i:7;d:1.5;}}")));
    let appended = |number| text(&format!("a:3:{{{object}i:7;d:0.5;s:1:\"n\";{number}}}"));
    assert_eq!(with("n", one).unwrap(), appended("i:1;"));
    for (float, spelled) in [(1e16, "d:10000000000000000;"), (1e17, "d:1.0E+17;")] {
        assert_eq!(with("n", Number::Float(float)).unwrap(), appended(spelled));
    }
    assert_eq!(with("n", Number::Float(-1.25e-7)).unwrap(), appended("d:-1.25E-7;"));
    assert!(with("o", one).unwrap_err().message().ends_with("is an object, not a number"));
}

#[test]
fn mutated_serialized_text_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut text = SERIALIZED_ROW.to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(1..text.len());
            text[at] = *random.choice(b"{}:;\"aOCsi09").unwrap();
        }
        assert!(serialized_depth(&text) <= text.len());
        if let Ok(bytes) = added(&[Serialized(&text)], Some("7"), Number::Int(1)) {
            validate(&bytes).unwrap();
        }
    }
}
