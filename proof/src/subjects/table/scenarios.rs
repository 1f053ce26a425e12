use super::Op::{self, *};
use crate::subjects::Scenario;

pub fn all() -> Vec<Scenario<Op>> {
    let filled = [Set(0, 12), Set(1, 20), SetTimed(2, 31), Increment];
    vec![
        Scenario::new("first use", &[Set(0, 12), Increment]).meanwhile(&[Get(0), Count, Increment]),
        Scenario::new("overwriting", &[Set(0, 43), CompareAndSet(1, 20, 51), Pull(2)])
            .before(&filled)
            .meanwhile(&[Scan, Count, Set(1, 62)]),
        Scenario::new("overwriting in the spare", &[Set(0, 42), Set(0, 52)])
            .before(&filled)
            .meanwhile(&[Get(0), Set(0, 62), Set(0, 72)])
            .meanwhile(&[Crowd(14), Stats, Get(0)])
            .meanwhile(&[Clear, Get(0)]),
        Scenario::new("reading", &[Get(0), Count, Scan])
            .before(&filled)
            .meanwhile(&[Set(0, 42), Set(0, 52), Pull(1)])
            .meanwhile(&[Crowd(12)])
            .meanwhile(&[Clear, Set(1, 42), Set(0, 52)])
            .meanwhile(&[Destroy, Set(0, 52)]),
        Scenario::new("reading again", &[Get(0), Get(0), Get(0)])
            .before(&[Set(0, 13)])
            .meanwhile(&[Set(0, 23), Set(0, 33)])
            .meanwhile(&[Clear, Set(0, 23)]),
        Scenario::new("yielding", &[Intend(0, true), Intend(0, false), Lapse, Set(0, 42)])
            .before(&[Set(0, 12)])
            .meanwhile(&[Set(0, 52), Get(0)]),
        Scenario::new("counting reads", &[Get(0), Get(1), Stats])
            .before(&[Set(0, 12)])
            .meanwhile(&[Get(0), Stats])
            .meanwhile(&[Destroy]),
        Scenario::new("rebuilding", &[Crowd(14)]).before(&filled).meanwhile(&[
            Set(0, 42),
            Pull(1),
            Add(1, 50),
            Scan,
            Tally,
        ]),
        Scenario::new("overtaken by a rebuild", &[Set(0, 42), Add(1, 50), Pull(2)])
            .before(&[Set(0, 12), Set(2, 20)])
            .meanwhile(&[Crowd(40), Unload, Set(0, 52)]),
        Scenario::new("bursting", &[Crowd(480)])
            .before(&[Set(0, 12), Grow, Crowd(280)])
            .rival(&[Get(0)])
            .meanwhile(&[Set(0, 52), Add(1, 50), Tally]),
        Scenario::new("expiry", &[Touch(0, true), Touch(2, false), SetTimed(1, 40), Lapse, Stats])
            .before(&filled)
            .meanwhile(&[Scan, Count])
            .meanwhile(&[Lapse, Add(2, 50), Count]),
        Scenario::new("searching everywhere", &[Set(1, 40), Set(1, 49)])
            .before(&[Set(0, 12), Flood, Crowd(255), Pull(0)])
            .rival(&[Get(0)])
            .meanwhile(&[Add(0, 50)]),
        Scenario::new("upkeep", &[Churn])
            .before(&filled)
            .rival(&[Get(0)])
            .meanwhile(&[Lapse, Set(0, 52)]),
        Scenario::new("evicting round and round", &[Flood])
            .before(&[Flood, Set(0, 12), Flood])
            .rival(&[Get(0)])
            .meanwhile(&[Scan]),
        Scenario::new("evicting", &[Flood]).before(&filled).meanwhile(&[Scan, Tally]),
        Scenario::new("growing", &[Grow, Ballast(70), Set(0, 42)])
            .before(&[Set(0, 12), Ballast(3800)])
            .rival(&[Get(0)])
            .meanwhile(&[Set(1, 52), Ballast(71), Get(0)]),
        Scenario::new("outgrown", &[Get(0), Set(1, 40)])
            .before(&[Set(0, 12), Ballast(3800)])
            .rival(&[Get(0)])
            .meanwhile(&[Ballast(200), Set(0, 52)]),
        Scenario::new("shrinking", &[Unload, Stats])
            .before(&[Set(0, 12), Grow, Pack])
            .rival(&[Get(0)])
            .meanwhile(&[Set(1, 52), Ballast(10), Get(0)]),
        Scenario::new("full", &[Set(0, 22), Add(1, 49)])
            .before(&[Set(0, 12), Pack])
            .meanwhile(&[Set(0, 32), Get(0)]),
        Scenario::new("clearing", &[Clear, Add(0, 40), Destroy])
            .before(&filled)
            .meanwhile(&[Scan, Count, Increment]),
        Scenario::new("upgrading", &[Set(1, 42)])
            .before(&[Inherit])
            .meanwhile(&[Count, Set(0, 52)])
            .meanwhile(&[Lapse]),
        Scenario::new("recovery", &[Increment, Pull(0), Stats])
            .before(&[Set(0, 10), Increment])
            .rival(&[Set(0, 40), Set(1, 50)])
            .meanwhile(&[Scan, Count]),
    ]
}
