use super::Op::{self, *};
use crate::subjects::Scenario;

pub fn all() -> Vec<Scenario<Op>> {
    let filled = [Set(0, 12), Set(1, 20), SetTimed(2, 31), Increment];
    vec![
        Scenario::new("first use", &[Set(0, 12), Increment]).meanwhile(&[Get(0), Count, Increment]),
        Scenario::new("overwriting", &[Set(0, 43), CompareAndSet(1, 20, 51), Pull(2)])
            .before(&filled)
            .meanwhile(&[Scan, Count, Set(1, 62)]),
        Scenario::new("reading", &[Get(0), Count, Scan])
            .before(&filled)
            .meanwhile(&[Set(0, 42), Set(0, 52), Pull(1)])
            .meanwhile(&[Crowd(12)])
            .meanwhile(&[Clear, Set(1, 42), Set(0, 52)])
            .meanwhile(&[Destroy, Set(0, 52)]),
        Scenario::new("splitting", &[Crowd(6)]).before(&filled).meanwhile(&[Get(2), Scan, Tally]),
        Scenario::new("expiry", &[Touch(0, true), Touch(2, false), SetTimed(1, 40), Lapse, Count])
            .before(&filled)
            .meanwhile(&[Scan, Count])
            .meanwhile(&[Lapse, Add(2, 50), Count]),
        Scenario::new("evicting", &[Flood]).before(&filled).meanwhile(&[Scan, Tally]),
        Scenario::new("growing", &[Grow, Set(0, 42)]).before(&filled).meanwhile(&[
            Set(1, 52),
            Grow,
            Get(0),
        ]),
        Scenario::new("outgrown", &[Get(0), Set(1, 40)]).before(&filled).meanwhile(&[
            Grow,
            Flood,
            Set(0, 52),
        ]),
        Scenario::new("clearing", &[Clear, Add(0, 40), Destroy])
            .before(&filled)
            .meanwhile(&[Scan, Count, Increment]),
        Scenario::new("recovery", &[Increment])
            .before(&[Set(0, 10), Increment])
            .rival(&[Set(0, 40), Set(1, 50)])
            .meanwhile(&[Scan, Count]),
    ]
}
