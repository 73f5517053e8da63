//! What is expected of the arms before any has run, and how far each tells of the others.
//!
//! An arm's ability is the log-odds of its success rate. It is a sum: the project's level, its
//! family's, its model's, and its model's own multiple of a usual curve of effort. The logarithm
//! of its cost is built in the same way.

use super::efforts::{Effort, HIGH};
use super::gaussian::Gaussian;
use super::space::{Lineage, Space, TEACHER};

/// The standard deviations of the parts of a sum.
struct Spreads {
    family: f64,
    model: f64,
    /// In the place of both, for a model that the catalog doesn't rank.
    unranked: f64,
    /// Of the multiple of the effort curve: the part that all models share, and a model's own.
    steepness: [f64; 2],
    /// Of one model's departure from the curve, per square root of the curve's drop.
    unevenness: f64,
    unknown_effort: f64,
    /// Of a prompt, tool or context variant from its parent.
    variant: f64,
}

const ABILITY_SPREADS: Spreads = Spreads {
    family: 0.2,
    model: 0.3,
    unranked: 0.25,
    steepness: [0.25, 0.35],
    unevenness: 0.2,
    unknown_effort: 0.2,
    variant: 0.15,
};

const COST_SPREADS: Spreads = Spreads {
    family: 0.4,
    model: 0.35,
    unranked: 0.9,
    steepness: [0.2, 0.25],
    unevenness: 0.2,
    unknown_effort: 0.4,
    variant: 0.2,
};

/// The teacher's ability, which is about 65% of tasks, and how far a project may lie from it.
const LEVEL: (f64, f64) = (0.6, 1.2);
/// What a point of the catalog's rank adds to ability.
const ABILITY_PER_RANK: f64 = 0.03;
/// A family's next release is usually better by this much more than its rank says.
const ABILITY_OF_A_RELEASE: f64 = 0.4;
/// The teacher was chosen for being among the best, which says more the more models there are.
/// Those that can't be ranked beside it trail it by this, times the root of their number.
const UNRANKED_GAP: f64 = 0.1;
const VARIANT_LOSS: f64 = 0.03;
/// What goes with the logarithm of a cost that is lower than usual: that of an effort beside its
/// model's highest, of a model, and of an arm of which nothing is known.
const ABILITY_PER_EFFORT_COST: f64 = 0.5;
const ABILITY_PER_MODEL_COST: f64 = 0.1;
const ABILITY_PER_UNKNOWN_COST: f64 = 0.05;
/// A model that is cheaper per token takes more of them.
const COST_PER_LOG_PRICE: f64 = 0.7;
/// An arm of unknown price is there because it may be cheaper.
const UNKNOWN_PRICE_RATIO: f64 = 0.5;
/// Nothing is known of what the teacher costs.
const COST_LEVEL_SPREAD: f64 = 10.0;

/// One account of how far arms differ.
#[derive(Clone, Copy, Debug)]
pub struct Differences {
    /// Scales every difference: on some tasks arms differ more.
    pub contrast: f64,
    /// How much further the teacher stands out from models that can't be ranked beside it.
    pub teacher_lead: f64,
}

/// Where an arm stands among the others.
struct Place<'a> {
    /// Of the arm that it is a variant of, or its own.
    lineage: &'a Lineage,
    root: usize,
    /// The first place of that arm or a variant of it.
    root_place: usize,
    /// The variants on the way from that arm to this one.
    variants: Vec<usize>,
    /// Numbers that the arms of one model, and of one family, share.
    model: usize,
    family: usize,
    effort: Option<Effort>,
}

impl Place<'_> {
    fn usual(&self) -> Effort {
        self.effort.unwrap_or(HIGH)
    }
}

/// The part of an arm's log cost that the usual curve doesn't explain. Cost shows after a few
/// attempts, long before ability does, and what thinks less than usual solves less.
struct UnexplainedCost {
    /// At the highest effort of its model.
    of_model: f64,
    /// Beside that effort.
    of_effort: f64,
}

impl UnexplainedCost {
    fn ability_beside(&self, teacher: &Self, lineage: &Lineage) -> f64 {
        let is_named = lineage.model.is_some();
        let slope = if is_named { ABILITY_PER_MODEL_COST } else { ABILITY_PER_UNKNOWN_COST };
        // A model that costs more than the teacher may only be wasteful.
        let of_model = slope * (self.of_model - teacher.of_model).clamp(-2.5, 0.0);
        of_model + ABILITY_PER_EFFORT_COST * (self.of_effort - teacher.of_effort)
    }
}

/// Some arms of a space, of which the teacher is the first.
pub struct Kinship<'a>(Vec<Place<'a>>);

impl<'a> Kinship<'a> {
    pub fn new(space: &'a Space, arms: &[usize]) -> Self {
        let mut places: Vec<Place> = Vec::new();
        for &arm in arms {
            let mut variants: Vec<usize> =
                std::iter::successors(Some(arm), |arm| space.varied_from(*arm)).collect();
            let root = variants.pop().unwrap_or(arm);
            let lineage = &space.arms[root];
            let first_with = |name: fn(&Lineage) -> &Option<String>| {
                let shares = |other: &Place| {
                    other.root == root
                        || (name(lineage).is_some() && name(other.lineage) == name(lineage))
                };
                places.iter().position(shares)
            };
            let model = first_with(|lineage| &lineage.model).unwrap_or(places.len());
            let family = first_with(|lineage| &lineage.family).unwrap_or(model);
            let effort = lineage.effort.as_deref().and_then(Effort::named);
            let root_place = places.iter().position(|it| it.root == root).unwrap_or(places.len());
            places.push(Place { lineage, root, root_place, variants, model, family, effort });
        }
        Self(places)
    }

    pub fn ability(&self, differences: Differences, log_costs: &[f64]) -> Gaussian {
        let Differences { contrast, teacher_lead } = differences;
        let teacher = &self.0[TEACHER];
        let is_unranked = |place: &Place| {
            place.model != teacher.model && place.lineage.rank.and(teacher.lineage.rank).is_none()
        };
        let models = self.0.iter().enumerate().filter(|(at, place)| place.model == *at);
        let unranked = models.filter(|(_, place)| is_unranked(place)).count();
        let unranked_gap = UNRANKED_GAP * (unranked as f64).sqrt() + teacher_lead;
        let curve = |place: &Place| place.usual().ability;
        let costs = self.unexplained_costs(log_costs);
        let mean = |(place, cost): (&Place, &UnexplainedCost)| {
            let of_model =
                if is_unranked(place) { -unranked_gap } else { rank_gap(place, teacher) };
            let of_effort = curve(place) - curve(teacher);
            let of_variants = -VARIANT_LOSS * place.variants.len() as f64;
            let of_cost = cost.ability_beside(&costs[TEACHER], place.lineage);
            LEVEL.0 + contrast * (of_model + of_effort + of_variants + of_cost)
        };
        Gaussian::new(self.0.iter().zip(&costs).map(mean).collect(), |row, column| {
            let (one, other) = (&self.0[row], &self.0[column]);
            let both_trail = is_unranked(one) && is_unranked(other);
            LEVEL.1.powi(2)
                + contrast.powi(2) * ABILITY_SPREADS.covariance(one, other, curve)
                + f64::from(both_trail) * (0.8 * teacher_lead).powi(2)
        })
    }

    fn unexplained_costs(&self, log_costs: &[f64]) -> Vec<UnexplainedCost> {
        let usual = |place: &Place| place.usual().log_cost;
        let beyond_usual = |place: &Place| log_costs[place.root_place] - usual(place);
        let of_place = |place: &Place| {
            let same_model = self.0.iter().filter(|other| other.model == place.model);
            let top = same_model.max_by(|a, b| usual(a).total_cmp(&usual(b))).unwrap_or(place);
            // However flat its costs, an effort is not expected to beat a higher one.
            let most = 0.4 * (usual(top) - usual(place));
            let of_effort = (beyond_usual(place) - beyond_usual(top)).min(most);
            UnexplainedCost { of_model: beyond_usual(top), of_effort }
        };
        self.0.iter().map(of_place).collect()
    }

    /// The logarithm of each arm's cost, where the teacher's is near `level`.
    pub fn log_cost(&self, level: f64) -> Gaussian {
        let teacher = &self.0[TEACHER];
        let curve = |place: &Place| place.usual().log_cost;
        let mean = |place: &Place| {
            let price = match place.lineage.price_ratio {
                _ if place.model == teacher.model => 0.0,
                Some(ratio) => COST_PER_LOG_PRICE * ratio.clamp(1e-3, 1e3).ln(),
                None => UNKNOWN_PRICE_RATIO.ln(),
            };
            level + price + curve(place) - curve(teacher)
        };
        // Costs are best known in the middle of the ladder.
        let from_usual = |place: &Place| curve(place) - HIGH.log_cost;
        Gaussian::new(self.0.iter().map(mean).collect(), |row, column| {
            COST_LEVEL_SPREAD.powi(2)
                + COST_SPREADS.covariance(&self.0[row], &self.0[column], from_usual)
        })
    }
}

/// How much abler a model is expected to be than the teacher's, at the same effort.
fn rank_gap(place: &Place, teacher: &Place) -> f64 {
    let Some((own, teachers)) = place.lineage.rank.zip(teacher.lineage.rank) else { return 0.0 };
    let is_kin = place.family == teacher.family && own != teachers;
    let newer = if is_kin { ABILITY_OF_A_RELEASE * (own - teachers).signum() } else { 0.0 };
    ABILITY_PER_RANK * (own - teachers) + newer
}

impl Spreads {
    fn covariance(&self, one: &Place, other: &Place, curve: impl Fn(&Place) -> f64) -> f64 {
        let drops = [curve(one), curve(other)];
        let on_ladders = one.effort.is_some() && other.effort.is_some();
        let mut sum =
            if on_ladders { self.steepness[0].powi(2) * drops[0] * drops[1] } else { 0.0 };
        if one.family == other.family && one.lineage.rank.and(other.lineage.rank).is_some() {
            sum += self.family.powi(2);
        }
        if one.model != other.model {
            return sum;
        }
        sum += if one.lineage.rank.is_some() { self.model } else { self.unranked }.powi(2);
        if on_ladders {
            sum += self.steepness[1].powi(2) * drops[0] * drops[1];
            if drops[0] * drops[1] > 0.0 {
                sum += self.unevenness.powi(2) * drops[0].abs().min(drops[1].abs());
            }
        } else if one.root == other.root && one.lineage.model.is_some() {
            sum += self.unknown_effort.powi(2);
        }
        let shared_variants = one.variants.iter().filter(|arm| other.variants.contains(arm));
        sum + self.variant.powi(2) * shared_variants.count() as f64
    }
}
