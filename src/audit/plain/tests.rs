use super::reference::compare;
use super::*;
use crate::testing::recording;

const LIMITS: Limits = Limits { record_bytes: 16 << 20, depth: 256 };
const REPEATS: [&str; 3] = [
    include_str!("../../../fuzz/seeds/repeats/lease"),
    include_str!("../../../fuzz/seeds/repeats/get"),
    include_str!("../../../fuzz/seeds/repeats/watch"),
];

#[test]
fn a_recording_reads_the_same_in_groups_whatever_its_key_order_and_spacing() {
    for path in ["fixtures/sync-wave-order/audit.log.gz", "tests/corpus/real/cozy-quota-gap/audit.log.zst"] {
        let text = recording(path);
        let as_logged: Vec<_> = text.lines().map(String::from).collect();
        let sorted = as_logged.iter().map(|line| line.parse::<serde_json::Value>().unwrap().to_string()).collect();
        let spaced = as_logged.iter().map(|line| line.replace(r#","stage":""#, r#" , "stage" : ""#) + "\r").collect();
        for lines in [as_logged, sorted, spaced] {
            compare(&lines.iter().map(String::as_bytes).collect::<Vec<_>>(), LIMITS);
        }
    }
}

#[test]
fn the_third_of_a_kind_is_not_parsed() {
    for seed in REPEATS {
        let [first, later] = seed.lines().map(str::as_bytes).collect::<Vec<_>>()[..] else { panic!("two lines") };
        templates::forget_all();
        for is_known in [false, false, true] {
            assert_eq!(templates::recognise(later, LIMITS).is_some(), is_known);
            of_records(&[first], &mut Scanner::new(LIMITS.depth), LIMITS);
        }
    }
}

#[test]
fn no_changed_byte_passes_for_a_repeat() {
    for seed in REPEATS {
        let [first, later] = seed.lines().map(str::as_bytes).collect::<Vec<_>>()[..] else { panic!("two lines") };
        for place in 0..later.len() {
            let mut changed = later.to_vec();
            for byte in [b'7', b'"', b'\\', 0xff] {
                changed[place] = byte;
                compare(&[first, first, &changed], LIMITS);
            }
        }
    }
}
