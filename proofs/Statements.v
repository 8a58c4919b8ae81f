(** Everything that a reader must trust: the definitions, the formulas and the statements.
    Theorems.v proves each [NAME_statement] as the theorem [NAME]. The first half bounds the gap of a stable
    learner, and the second half says that stabgen's learners are stable.

    The population is uniform on the points 0, ..., N - 1, for any N. The step from there to other
    distributions is made on paper, in docs/proofs.md. *)
From Coq Require Export Reals List.
Open Scope R_scope.

(** * Samples and probability *)

(* f 0 + ... + f (k - 1), and the mean of those terms. [INR k] is k as a real number. *)
Fixpoint sum (k : nat) (f : nat -> R) : R := match k with O => 0 | S i => sum i f + f i end.
Definition avg (k : nat) (f : nat -> R) : R := sum k f / INR k.

(* The mean of F, and the probability of A, over a list of n independent draws. *)
Fixpoint E (N n : nat) (F : list nat -> R) : R :=
  match n with O => F nil | S k => avg N (fun z => E N k (fun rest => F (z :: rest))) end.
Definition Pr N n (A : list nat -> bool) := E N n (fun S => if A S then 1 else 0).
Definition gtb (x y : R) := if Rgt_dec x y then true else false.
Definition geb (x y : R) := if Rge_dec x y then true else false.
Infix ">?" := gtb (at level 70) : R_scope.
Infix ">=?" := geb (at level 70) : R_scope.

(* A sample is an ordered list, whose positions count from 0. *)
Definition sample N n (S : list nat) := length S = n /\ Forall (fun z => (z < N)%nat) S.
Definition example j (S : list nat) := nth j S O.
Definition without j (S : list nat) := firstn j S ++ skipn (1 + j) S.
Fixpoint replace j x (zs : list nat) :=
  match zs, j with nil, _ => nil | _ :: t, O => x :: t | z :: t, S i => z :: replace i x t end.

(** * Learners *)

(* M S z is the loss at z of the model trained on S. It may depend on the order of S. *)
Definition learner := list nat -> nat -> R.
Definition unit_loss N n (M : learner) := forall S z, sample N n S -> (z < N)%nat -> 0 <= M S z <= 1.
Definition removal_stable N n (M : learner) gamma := forall S j z,
  sample N n S -> (j < n)%nat -> (z < N)%nat -> Rabs (M S z - M (without j S) z) <= gamma.
Definition replacement_stable N n (M : learner) beta := forall S j x z,
  sample N n S -> (j < n)%nat -> (x < N)%nat -> (z < N)%nat -> Rabs (M S z - M (replace j x S) z) <= beta.

(* What the bounds assume: beta = 2 gamma. Removal stability gamma implies it, as stated below. *)
Definition stable N n M gamma :=
  (0 < N)%nat /\ (0 < n)%nat /\ unit_loss N n M /\ replacement_stable N n M (2 * gamma).

Definition true_risk N (M : learner) S := avg N (M S).
Definition empirical_risk n (M : learner) S := avg n (fun j => M S (example j S)).
Definition gap N n M S := true_risk N M S - empirical_risk n M S.

Definition one_sided N n M bound delta :=
  Pr N n (fun S => gap N n M S >? bound) <= delta /\ Pr N n (fun S => - gap N n M S >? bound) <= delta.
Definition two_sided N n M bound delta := Pr N n (fun S => Rabs (gap N n M S) >? bound) <= delta.
Definition bounds_risk N n M (bound : R -> R) delta :=
  Pr N n (fun S => true_risk N M S >? bound (empirical_risk n M S)) <= delta.

(** * Formulas. Every argument is real, and r is the empirical risk. *)

Definition L (delta : R) : R := ln (1 / delta).
Definition s (n gamma : R) : R := 4 * gamma + 1 / n.
Definition v (n gamma : R) : R := 1 / (4 * n) + (1 - 1 / n) * gamma ^ 2.
Definition ln_W (n gamma lam : R) : R :=
  - (n - 1) * ln (1 + 4 * gamma * lam) - ln (1 - (n - 1) * (4 * gamma * lam)).

Definition mean_gap_bound (gamma : R) : R := 2 * gamma.
Definition sharp_second_moment_bound (n gamma : R) : R := (2 * gamma + sqrt (v n gamma)) ^ 2.
Definition paper_second_moment_bound (n gamma : R) : R := 64 * gamma ^ 2 + 2 / n.
Definition l2_second_moment_bound (n variance loss_stability pointwise_stability : R) : R :=
  (pointwise_stability + sqrt (variance / n + (1 - 1 / n) * loss_stability ^ 2 / 2)) ^ 2.
Definition chebyshev_bound (n gamma delta : R) : R := 2 * gamma + sqrt (v n gamma / delta).
Definition cantelli_bound (n gamma delta : R) : R := 2 * gamma + sqrt (v n gamma * (1 - delta) / delta).
Definition martingale_bound (n gamma delta : R) : R :=
  2 * gamma + sqrt ((1 + 4 * gamma * (n - 1) + 8 / 3 * gamma ^ 2 * (n - 1) * (2 * n - 1)) * L delta / (2 * n)).
Definition paper_chebyshev_bound (n gamma delta : R) : R := sqrt (paper_second_moment_bound n gamma / delta).
Definition paper_tail_bound (n gamma delta : R) : R := 8 * sqrt (s n gamma * ln (8 / delta)).
Definition tilt_bound (n gamma delta lam : R) : R :=
  2 * gamma + lam / 8 + (ln_W n gamma lam + L delta) / (n * lam).
Definition tilt_risk_bound (n gamma delta lam r : R) : R :=
  Rmin 1 (gamma + (1 - exp (- lam * (r + gamma) - (ln_W n gamma lam + L delta) / n)) / (1 - exp (- lam))).
Definition tilt_closed_bound (n gamma delta : R) : R :=
  2 * gamma + 4 * gamma * L delta + sqrt ((1 / (2 * n) + 32 * gamma ^ 2) * L delta).
Definition grid_lambda (n gamma delta factor : R) : R :=
  1 / (1 / (factor * sqrt (8 * L (delta / 3) / n)) + 5 * gamma * (n - 1)).
Definition tilt_risk_grid_bound (n gamma delta r : R) : R :=
  Rmin (tilt_risk_bound n gamma (delta / 3) (grid_lambda n gamma delta 1) r)
    (Rmin (tilt_risk_bound n gamma (delta / 3) (grid_lambda n gamma delta 3) r)
       (tilt_risk_bound n gamma (delta / 3) (grid_lambda n gamma delta 9) r)).
Definition tightest_bound (n gamma delta lam : R) : R :=
  Rmin (tilt_bound n gamma delta lam) (Rmin (cantelli_bound n gamma delta) (martingale_bound n gamma delta)).
Definition tightest_two_sided_bound (n gamma delta lam : R) : R :=
  Rmin (tightest_bound n gamma (delta / 2) lam) (chebyshev_bound n gamma delta).
Definition risk_bound (n gamma delta lam r : R) : R :=
  if Rle_dec (tilt_bound n gamma delta lam) (tightest_bound n gamma delta lam)
  then tilt_risk_bound n gamma delta lam r else Rmin 1 (r + tightest_bound n gamma delta lam).
Definition selected_risk_upper_bound (gamma : R) : R := 2 * gamma.
Definition selected_risk_lower_bound (gamma : R) : R := 2 * gamma.
Definition selected_gap_bound (gamma epsilon : R) : R := tanh (epsilon / 2) + 2 * gamma.
Definition selected_risk_as_printed_bound (gamma : R) : R := gamma.
Definition selected_gap_as_printed_bound (gamma epsilon : R) : R := exp epsilon - 1 + gamma.

(** * The hypotheses can be met *)

Definition removal_implies_replacement_statement := forall N n M gamma,
  removal_stable N n M gamma -> replacement_stable N n M (2 * gamma).

(* The mean of a coin y under the absolute loss has gamma = beta = 1/n, and the mean gap 2p(1 - p)/n.
   With no examples it predicts 0, which is Coq's 0 / 0. Only [mean_learner] also divides by 0. *)
Definition coin_mean_statement := forall N n (y : nat -> R),
  (0 < N)%nat -> (0 < n)%nat -> (forall z, y z = 0 \/ y z = 1) ->
  let M S z := Rabs (avg (length S) (fun j => y (example j S)) - y z) in
  removal_stable N n M (1 / INR n) /\ replacement_stable N n M (1 / INR n) /\ stable N n M (1 / INR n) /\
  E N n (gap N n M) = 2 * avg N y * (1 - avg N y) / INR n.

(** * Moments *)

Definition mean_gap_statement := forall N n M gamma, (0 < N)%nat -> (0 < n)%nat ->
  replacement_stable N n M (2 * gamma) -> Rabs (E N n (gap N n M)) <= mean_gap_bound gamma.
Definition sharp_second_moment_statement := forall N n M gamma, stable N n M gamma ->
  E N n (fun S => gap N n M S ^ 2) <= sharp_second_moment_bound (INR n) gamma.
Definition paper_second_moment_statement := forall N n M gamma, stable N n M gamma ->
  E N n (fun S => gap N n M S ^ 2) <= paper_second_moment_bound (INR n) gamma.

(* Any learner and any loss. A new example x replaces the one at a uniform position i. *)
Definition l2_second_moment_statement := forall N n (M : learner), (0 < N)%nat -> (0 < n)%nat ->
  let C S z := M S z - true_risk N M S in
  let change i S z := avg N (fun x => (C S z - C (replace i x S) z) ^ 2) in
  let variance := E N n (fun S => avg N (fun z => C S z ^ 2)) in
  let loss_stability := sqrt (avg n (fun i => E N n (fun S => avg N (fun z => change i S z)))) in
  let pointwise_stability := sqrt (avg n (fun i => E N n (fun S => change i S (example i S)))) in
  E N n (fun S => gap N n M S ^ 2) <= l2_second_moment_bound (INR n) variance loss_stability pointwise_stability.

(** * Tails *)

(* [kind] is one_sided, two_sided or bounds_risk. A lam is any admissible number, fixed before the sample. *)
Definition holds {T} (kind : nat -> nat -> learner -> T -> R -> Prop) bound := forall N n M gamma delta,
  stable N n M gamma -> 0 < delta < 1 -> kind N n M (bound (INR n) gamma delta) delta.
Definition admissible (n gamma lam : R) := 0 < lam /\ (n - 1) * (4 * gamma * lam) < 1.
Definition holds_at_each_lam {T} (kind : nat -> nat -> learner -> T -> R -> Prop) bound := forall N n M gamma delta lam,
  stable N n M gamma -> 0 < delta < 1 -> admissible (INR n) gamma lam -> kind N n M (bound (INR n) gamma delta lam) delta.

Definition chebyshev_statement := holds two_sided chebyshev_bound.
Definition cantelli_statement := holds one_sided cantelli_bound.
Definition martingale_statement := holds one_sided martingale_bound.
Definition paper_chebyshev_statement := holds two_sided paper_chebyshev_bound.
Definition both_sides_statement := forall N n M t delta, one_sided N n M t (delta / 2) -> two_sided N n M t delta.

(* The paper's (2) counts a gap that equals the bound as a failure. *)
Definition paper_tail_statement := forall N n M gamma delta, stable N n M gamma -> 0 < delta < 1 ->
  Pr N n (fun S => gap N n M S >=? paper_tail_bound (INR n) gamma delta) <= delta /\
  Pr N n (fun S => - gap N n M S >=? paper_tail_bound (INR n) gamma delta) <= delta.

(** * Tilting *)

(* Each m j ignores example j, and moves by at most 2 gamma when another example is replaced. *)
Fixpoint product (k : nat) (f : nat -> R) : R := match k with O => 1 | S i => product i f * f i end.
Definition tilting_lemma_statement := forall N n (m : nat -> learner) gamma lam,
  (0 < N)%nat -> (0 < n)%nat -> admissible (INR n) gamma lam ->
  (forall j, (j < n)%nat -> replacement_stable N n (m j) (2 * gamma)) ->
  (forall j x S z, m j (replace j x S) z = m j S z) ->
  let k j S z := exp (- lam * m j S z) / avg N (fun x => exp (- lam * m j S x)) in
  E N n (fun S => product n (fun j => k j S (example j S))) <= exp (ln_W (INR n) gamma lam).

Definition tilt_statement := holds_at_each_lam one_sided tilt_bound.
Definition tilt_risk_statement := holds_at_each_lam bounds_risk tilt_risk_bound.
Definition tilt_closed_statement := holds one_sided tilt_closed_bound.
Definition tilt_risk_grid_statement := holds bounds_risk tilt_risk_grid_bound.
Definition tightest_statement := holds_at_each_lam one_sided tightest_bound.
Definition tightest_two_sided_statement := holds_at_each_lam two_sided tightest_two_sided_bound.
Definition risk_statement := holds_at_each_lam bounds_risk risk_bound.

(** * The private pick *)

(* A sample of m n examples is cut into the datasets 0, ..., m - 1. A selector p picks dataset l with
   probability p S l, and the null option, whose risks are 0, with probability p S m. *)
Definition dataset n l S := map (fun i => example (l * n + i) S) (seq 0 n).
Definition private_selector N n m (p : list nat -> nat -> R) epsilon := forall S, sample N (m * n) S ->
  sum (1 + m) (p S) = 1 /\ forall l, (l <= m)%nat -> 0 <= p S l /\
  forall j x, (j < m * n)%nat -> (x < N)%nat -> p (replace j x S) l <= exp epsilon * p S l.
Definition at_pick N n m (p : list nat -> nat -> R) (f : list nat -> R) :=
  E N (m * n) (fun S => sum m (fun l => p S l * f (dataset n l S))).
Definition X N n m M p := at_pick N n m p (empirical_risk n M).
Definition Y N n m M p := at_pick N n m p (true_risk N M).

(* (4') and (5'). *)
Definition selected_risk_upper_statement := forall N n m M gamma p epsilon,
  stable N n M gamma -> 0 <= epsilon -> private_selector N n m p epsilon ->
  Y N n m M p - exp epsilon * X N n m M p <= selected_risk_upper_bound gamma.
Definition selected_risk_lower_statement := forall N n m M gamma p epsilon,
  stable N n M gamma -> 0 <= epsilon -> private_selector N n m p epsilon ->
  exp (- epsilon) * X N n m M p - Y N n m M p <= selected_risk_lower_bound gamma.
Definition selected_gap_statement := forall N n m M gamma p epsilon,
  stable N n M gamma -> 0 <= epsilon -> private_selector N n m p epsilon ->
  Rabs (Y N n m M p - X N n m M p) <= selected_gap_bound gamma epsilon.

(* The paper's own selector is private, so that hypothesis can be met too. *)
Definition exponential_mechanism N n m M gamma epsilon S l :=
  let score k := if (k <? m)%nat then gap N n M (dataset n k S) else 0 in
  let weight k := exp (epsilon * score k / (2 * s (INR n) gamma)) in
  weight l / sum (1 + m) weight.
Definition exponential_mechanism_private_statement := forall N n m M gamma epsilon,
  stable N n M gamma -> 0 <= epsilon ->
  private_selector N n m (exponential_mechanism N n m M gamma epsilon) epsilon.

(* With that selector, some learner breaks the printed (4) at every epsilon, and (5) at every small one. *)
Definition as_printed_is_false_statement := forall n m gamma, (0 < n)%nat -> (2 <= m)%nat -> 0 < gamma <= 1 / 2 ->
  exists N M, removal_stable N n M gamma /\ stable N n M gamma /\ forall epsilon, 0 <= epsilon ->
  let p := exponential_mechanism N n m M gamma epsilon in
  Y N n m M p - exp epsilon * X N n m M p > selected_risk_as_printed_bound gamma /\
  (exp epsilon <= 1 + gamma / 4 -> Rabs (Y N n m M p - X N n m M p) > selected_gap_as_printed_bound gamma epsilon).

(** * The learners' constants *)

(** ** Spaces, losses and tasks *)

(* Any real inner-product space, of any dimension. Only inner products are ever compared. *)
Record space := {
  vector :> Type; zero : vector; add : vector -> vector -> vector; scale : R -> vector -> vector;
  dot : vector -> vector -> R;
  dot_sym : forall u w, dot u w = dot w u;
  dot_nonneg : forall u, 0 <= dot u u;
  dot_zero : forall u, dot zero u = 0;
  dot_add : forall u w t, dot (add u w) t = dot u t + dot w t;
  dot_scale : forall a u w, dot (scale a u) w = a * dot u w }.
Arguments zero {_}. Arguments add {_}. Arguments scale {_}. Arguments dot {_}.
Definition norm {V : space} (u : V) := sqrt (dot u u).
Definition distance {V : space} (u w : V) := norm (add u (scale (-1) w)).

(* The losses that are certified. y is the target, f the score, r the setting margin, and B the limit on |y|. *)
Definition clip (low high f : R) : R := Rmax low (Rmin high f).
Definition sigmoid (f : R) : R := 1 / (1 + exp (- f)).
Definition ramp (r y f : R) : R := clip 0 1 (1 - y * f / r).
Definition symmetric_ramp (r y f : R) : R := clip 0 1 (1 / 2 - y * f / (2 * r)).
Definition brier (y f : R) : R := sigmoid (- y * f) ^ 2.
Definition absolute (B y f : R) : R := Rabs (clip (- B) B f - y) / (2 * B).
Definition squared (B y f : R) : R := (clip (- B) B f - y) ^ 2 / (4 * B ^ 2).

Definition unit_lipschitz (loss : R -> R) lipschitz :=
  forall f g, 0 <= loss f <= 1 /\ Rabs (loss f - loss g) <= lipschitz * Rabs (f - g).
Definition margin_losses_statement := forall r y, 0 < r -> y = 1 \/ y = -1 ->
  unit_lipschitz (ramp r y) (1 / r) /\ unit_lipschitz (symmetric_ramp r y) (1 / (2 * r)) /\
  unit_lipschitz (brier y) (8 / 27).
Definition regression_losses_statement := forall B y, 0 < B -> Rabs y <= B ->
  unit_lipschitz (absolute B y) (1 / (2 * B)) /\ unit_lipschitz (squared B y) (1 / B).

(* Each point z has a row, a target and a certified loss of its score. A population is the first N points. *)
Record task := {
  weights : space; row : nat -> weights; target : nat -> R; loss : nat -> R -> R; lipschitz : R;
  loss_is_lipschitz : forall z, unit_lipschitz (loss z) lipschitz }.
Definition score T (w : weights T) z := dot w (row T z).
Definition linear T (w : list nat -> weights T) : learner := fun S z => loss T z (score T (w S) z).

Definition rows_within T kappa := 0 < kappa /\ forall z, norm (row T z) <= kappa.
Definition targets_within T B := forall z, Rabs (target T z) <= B.
Definition classifies T := forall z, target T z = 1 \/ target T z = -1.

(* R^d is such a space, and so is that of the Gaussian kernel, where each row has norm 1.
   [x z k] is feature k of the point z. *)
Definition linear_kernel d (x : nat -> nat -> R) a b := sum d (fun k => x a k * x b k).
Definition gaussian_kernel d (x : nat -> nat -> R) bandwidth a b :=
  exp (- sum d (fun k => (x a k - x b k) ^ 2) / (2 * bandwidth ^ 2)).
Definition has_kernel {V : space} (rows : nat -> V) kernel := forall a b, dot (rows a) (rows b) = kernel a b.
Definition spaces_exist_statement := forall d x bandwidth, 0 < bandwidth ->
  (exists (V : space) (rows : nat -> V), has_kernel rows (linear_kernel d x)) /\
  (exists (V : space) (rows : nat -> V), has_kernel rows (gaussian_kernel d x bandwidth)).
Definition gaussian T := exists d x bandwidth, has_kernel (row T) (gaussian_kernel d x bandwidth).

(** ** Certificates *)

(* [error S] is the most that the solver's inexactness moves a loss, and may depend on the sample. *)
Definition capped (gamma : R) : R := Rmin gamma (1 / 2).
Definition certified_risk (n gamma delta lam error r : R) : R :=
  Rmin 1 (risk_bound n (capped gamma) delta lam (Rmin 1 (r + Rmin 1 error)) + Rmin 1 error).
Definition certifies n (M : learner) gamma (error : list nat -> R) := forall N delta lam,
  (0 < N)%nat -> 0 < delta < 1 -> admissible (INR n) (capped gamma) lam ->
  Pr N n (fun S => true_risk N M S >? certified_risk (INR n) gamma delta lam (error S) (empirical_risk n M S)) <= delta.

(* The two kinds of guarantee. Each holds on every population, and includes the certificate. *)
Definition has_beta n M beta := (forall N, replacement_stable N n M beta) /\ certifies n M (beta / 2) (fun _ => 0).
Definition has_gamma n M gamma := (forall N, removal_stable N n M gamma) /\ has_beta n M (2 * gamma).

(* If each of K settings fails with probability delta / K, one may be picked after seeing the sample. *)
Definition settings_tried_statement := forall N n K (fails : nat -> list nat -> bool) pick delta,
  (forall S, (pick S < K)%nat) -> (forall k, (k < K)%nat -> Pr N n (fails k) <= delta / INR K) ->
  Pr N n (fun S => fails (pick S) S) <= delta.

(** ** Penalised learners *)

(* The losses phi y f that training minimises, and slopes in f. *)
Definition hinge (y f : R) : R := Rmax 0 (1 - y * f).
Definition huber (t y f : R) : R :=
  if Rle_dec (Rabs (y - f)) t then (y - f) ^ 2 / 2 else t * Rabs (y - f) - t ^ 2 / 2.
Definition logistic (y f : R) : R := ln (1 + exp (- y * f)).
Definition square (y f : R) : R := (y - f) ^ 2.
Definition huber_slope (t y f : R) : R := - clip (- t) t (y - f).
Definition logistic_slope (y f : R) : R := - y * sigmoid (- y * f).

Fixpoint total (zs : list nat) (f : nat -> R) := match zs with nil => 0 | z :: rest => f z + total rest f end.
Definition objective T C (phi : R -> R -> R) S w := dot w w / 2 + C * total S (fun z => phi (target T z) (score T w z)).
Definition minimises T C phi S w := forall u, objective T C phi S w <= objective T C phi S u.

(* Every training set has a minimiser, the minimiser has the constant gamma, and any solution u that is
   within e of it has a certificate. C stays the same when a row is removed. *)
Definition penalised_has_gamma T n C phi kappa gamma :=
  (exists w, forall S, minimises T C phi S (w S)) /\
  forall w, (forall S, minimises T C phi S (w S)) -> has_gamma n (linear T w) gamma /\
  forall u e, (forall S, length S = n -> distance (u S) (w S) <= e S) ->
  certifies n (linear T u) gamma (fun S => lipschitz T * kappa * e S).

Definition svm_gamma (lipschitz C kappa : R) : R := lipschitz * C * kappa ^ 2.
Definition penalised_svm_statement := forall T n C kappa, (0 < n)%nat -> 0 < C -> rows_within T kappa -> classifies T ->
  penalised_has_gamma T n C hinge kappa (svm_gamma (lipschitz T) C kappa).
Definition penalised_kernel_svm_statement := forall T n C, (0 < n)%nat -> 0 < C -> gaussian T -> classifies T ->
  penalised_has_gamma T n C hinge 1 (svm_gamma (lipschitz T) C 1).

Definition huber_gamma (lipschitz C kappa t : R) : R := lipschitz * C * t * kappa ^ 2.
Definition penalised_huber_statement := forall T n C kappa t, (0 < n)%nat -> 0 < C -> rows_within T kappa -> 0 < t ->
  penalised_has_gamma T n C (huber t) kappa (huber_gamma (lipschitz T) C kappa t).

(* M limits every margin. The code takes the least such M. *)
Definition margin_limit (n C kappa M : R) :=
  sqrt (0.27847 * (C * n * kappa ^ 2)) <= M \/
  sqrt (0.27847 * (C * n * kappa ^ 2)) < 1.27847 /\ C * n * kappa ^ 2 <= M * (1 + exp M).
Definition logistic_gamma (lipschitz C kappa M : R) : R := lipschitz * C * kappa ^ 2 * sigmoid M.
Definition logistic_regression_statement := forall T n C kappa M, (0 < n)%nat -> 0 < C -> rows_within T kappa ->
  classifies T -> margin_limit (INR n) C kappa M ->
  penalised_has_gamma T n C logistic kappa (logistic_gamma (lipschitz T) C kappa M).

(* C = 1 / (2 alpha). The code bisects for the t at which t (1 + rho sqrt (t (1 - t))) stops rising. *)
Definition rho (n C kappa : R) : R := kappa * sqrt (2 * C * (n - 1)).
Definition rising (n C kappa t : R) := rho n C kappa * sqrt t * (4 * t - 3) < 2 * sqrt (1 - t).
Definition brackets n C kappa low high :=
  3 / 4 <= low <= high /\ high <= 1 /\ rising n C kappa low /\ ~ rising n C kappa high.
Definition ridge_gamma (lipschitz n C kappa B low high : R) : R :=
  lipschitz * B * kappa ^ 2 * (high * (1 + rho n C kappa * sqrt (low * (1 - low)))) * 2 * C.
Definition ridge_regression_statement := forall T n C kappa B low high, (0 < n)%nat -> 0 < C -> rows_within T kappa ->
  targets_within T B -> brackets (INR n) C kappa low high ->
  penalised_has_gamma T n C square kappa (ridge_gamma (lipschitz T) (INR n) C kappa B low high).
Definition ridge_kernel_statement := forall T n C B low high, (0 < n)%nat -> 0 < C -> gaussian T ->
  targets_within T B -> brackets (INR n) C 1 low high ->
  penalised_has_gamma T n C square 1 (ridge_gamma (lipschitz T) (INR n) C 1 B low high).

(* Where e comes from. The loss of example j lies above a line through its value at u, less [slack j], and g is
   the gradient with the slopes of those lines. True slopes have no slack; a dual solution's make up its gap. *)
Definition convex (p : R -> R) := forall f h t, 0 <= t <= 1 -> p (f + t * (h - f)) <= p f + t * (p h - p f).
Definition solver_error_statement := forall T C phi S w u slope slack, 0 < C ->
  (forall z, convex (phi (target T z))) -> minimises T C phi S w ->
  (forall j f, (j < length S)%nat -> let z := example j S in
     phi (target T z) (score T u z) + slope j * (f - score T u z) - slack j <= phi (target T z) f) ->
  let g := fold_right (fun j => add (scale (C * slope j) (row T (example j S)))) u (seq 0 (length S)) in
  distance u w <= sqrt (dot g g + 2 * C * sum (length S) slack).

Definition has_slope (p slope : R -> R) := forall f h, p f + slope f * (h - f) <= p h.
Definition training_losses_statement := forall t y, 0 < t ->
  convex (hinge y) /\ convex (huber t y) /\ convex (logistic y) /\ convex (square y) /\
  has_slope (huber t y) (huber_slope t y) /\ has_slope (logistic y) (logistic_slope y).

(** ** Gradient descent and SGD *)

Definition project {V : space} (radius : option posreal) (w : V) :=
  match radius with None => w | Some r => scale (r / Rmax r (norm w)) w end.
Definition gradient T (slope : R -> R -> R) S w :=
  fold_right (fun z => add (scale (slope (target T z) (score T w z)) (row T z))) zero S.
Definition update T slope radius step decay divisor S w :=
  project radius (add (scale (1 - step * decay) w) (scale (- step / divisor) (gradient T slope S w))).

(* sigma limits the slope, and curvature its rate of change. *)
Definition smooth_objective T slope sigma curvature :=
  classifies T /\ slope = logistic_slope /\ sigma = 1 /\ curvature = 1 / 4 \/
  0 < sigma /\ slope = huber_slope sigma /\ curvature = 1.
Definition largest_step (curvature kappa decay : R) : R := 2 / (curvature * kappa ^ 2 + 2 * decay).

(* Each epoch has its own order of positions, which visits none twice and is fixed before the sample. *)
Definition sgd T slope radius step (orders : list (list nat)) S :=
  fold_left (fun w j => update T slope radius step 0 1 (example j S :: nil) w) (concat orders) zero.
Definition sgd_beta (lipschitz sigma kappa step epochs : R) : R := 2 * lipschitz * sigma * kappa ^ 2 * epochs * step.
Definition sgd_linear_statement := forall T n kappa slope sigma curvature radius step orders,
  (0 < n)%nat -> rows_within T kappa -> smooth_objective T slope sigma curvature ->
  0 < step <= largest_step curvature kappa 0 -> Forall (@NoDup nat) orders ->
  has_beta n (linear T (sgd T slope radius step orders)) (sgd_beta (lipschitz T) sigma kappa step (INR (length orders))).

(* The divisor n stays the same when a row is removed. *)
Definition gradient_descent T slope radius step decay n steps S :=
  Nat.iter steps (update T slope radius step decay (INR n) S) zero.
Definition descent_gamma (lipschitz sigma kappa n step steps decay : R) : R := lipschitz * sigma * kappa ^ 2 *
  (if Rle_dec decay 0 then step * steps / n else (1 - exp (steps * ln (1 - step * decay))) / (decay * n)).
Definition gradient_descent_linear_statement := forall T n kappa slope sigma curvature radius step decay steps,
  (0 < n)%nat -> rows_within T kappa -> smooth_objective T slope sigma curvature ->
  0 <= decay -> 0 < step <= largest_step curvature kappa decay ->
  has_gamma n (linear T (gradient_descent T slope radius step decay n steps))
    (descent_gamma (lipschitz T) sigma kappa (INR n) step (INR steps) decay).

(** ** Subbagging *)

(* Shuffle k has the position [shuffle k i] in place i, and is cut into n / size bags, rounded down.
   [member q rows z] is the score at z of member q: any function of its bag, with values in [-B, B].
   A classifier's is 1 for a right vote and -1 for a wrong one. *)
Definition shuffles_rows (shuffle : nat -> nat -> nat) n :=
  forall k i j, (i < n)%nat -> (j < n)%nat -> shuffle k i = shuffle k j -> i = j.
Definition bag (shuffle : nat -> nat -> nat) n size q :=
  map (fun i => shuffle (q / (n / size)) (q mod (n / size) * size + i))%nat (seq 0 size).
Definition subbagged (member : nat -> list nat -> nat -> R) shuffle n bags size S z :=
  avg bags (fun q => member q (map (fun j => example j S) (bag shuffle n size q)) z).
Definition shuffles (n bags size : nat) : nat := (bags + n / size - 1) / (n / size).
Definition subbagging_beta (lipschitz B shuffles bags : R) : R := lipschitz * 2 * B * shuffles / bags.
Definition subbagging_ensemble_statement := forall loss lipschitz member B shuffle n bags size,
  (forall z, unit_lipschitz (loss z) lipschitz) -> (forall q rows z, Rabs (member q rows z) <= B) ->
  shuffles_rows shuffle n -> (0 < bags)%nat -> (0 < size <= n)%nat ->
  has_beta n (fun S z => loss z (subbagged member shuffle n bags size S z))
    (subbagging_beta lipschitz B (INR (shuffles n bags size)) (INR bags)).

(* Where a wrong class has as many votes as the right one, the certified loss is at least 1/2. *)
Definition subbagging_majority_statement := forall bags (vote : nat -> nat) right wrong, (0 < bags)%nat -> right <> wrong ->
  let votes class := sum bags (fun q => if (vote q =? class)%nat then 1 else 0) in
  votes right <= votes wrong -> 1 <= 2 * symmetric_ramp 1 1 (avg bags (fun q => if (vote q =? right)%nat then 1 else -1)).

(** ** The mean of values in [0, 1] *)

Definition mean_gamma (n : R) : R := (2 * n - 1) / n ^ 2.
Definition mean_learner_statement := forall N n (y : nat -> R), (0 < n)%nat -> (forall z, 0 <= y z <= 1) ->
  let error S z := avg (length S) (fun j => y (example j S)) - y z in
  let both M gamma := removal_stable N n M gamma /\ replacement_stable N n M gamma in
  both (fun S z => Rabs (error S z)) (1 / INR n) /\ both (fun S z => error S z ^ 2) (mean_gamma (INR n)).

(** ** These hypotheses can be met too *)

(* One task meets every condition on a task at once, and has rows and labels that differ. *)
Definition tasks_exist_statement := exists T,
  gaussian T /\ rows_within T 1 /\ classifies T /\ targets_within T 1 /\
  smooth_objective T logistic_slope 1 (1 / 4) /\ smooth_objective T (huber_slope 1) 1 1 /\
  0 < distance (row T 0) (row T 1) /\ target T 0 <> target T 1 /\ forall z, loss T z = ramp 1 (target T z).
Definition settings_exist_statement := forall n C kappa gamma curvature decay,
  1 <= n -> 0 < kappa -> 0 < curvature -> 0 <= decay ->
  (exists M, margin_limit n C kappa M) /\ brackets n C kappa (3 / 4) 1 /\
  0 < largest_step curvature kappa decay /\ exists lam, admissible n (capped gamma) lam.
Definition orders_exist_statement := forall n epochs,
  Forall (@NoDup nat) (repeat (seq 0 n) epochs) /\ shuffles_rows (fun _ i => i) n.

(* Nor is the conclusion empty: on some task, no smaller constant holds for the SVM. *)
Definition penalised_svm_attained_statement := exists T, rows_within T 1 /\ classifies T /\
  forall n C w gamma, (0 < n)%nat -> 0 < C -> C * INR n <= 1 -> (forall S, minimises T C hinge S (w S)) ->
  removal_stable 1 n (linear T w) gamma -> svm_gamma (lipschitz T) C 1 <= gamma.
