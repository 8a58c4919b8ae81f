(** The certified losses are Lipschitz, and the training losses are convex. *)
From Stabgen Require Export Hoeffding.

(* Split the goal on each of its comparisons, the innermost first. *)
Ltac is_plain x := lazymatch x with context [Rle_dec] => fail | context [Rcase_abs] => fail | _ => idtac end.
Ltac cases := unfold clip, Rmax, Rmin, Rabs in *; repeat (match goal with
  | |- context [Rle_dec ?a ?b] => is_plain a; is_plain b; destruct (Rle_dec a b)
  | |- context [Rcase_abs ?a] => is_plain a; destruct (Rcase_abs a)
  end; try lra).

Lemma clip_range low high f : low <= high -> low <= clip low high f <= high.
Proof. intros. cases. Qed.

Lemma clip_rises low high f g : f <= g -> 0 <= clip low high g - clip low high f <= g - f.
Proof. intros. cases. Qed.

Lemma clip_close low high f g : Rabs (clip low high f - clip low high g) <= Rabs (f - g).
Proof.
  generalize (clip_rises low high f g) (clip_rises low high g f). generalize (clip low high f) (clip low high g). intros. cases.
Qed.

(** * The sigmoid *)

Lemma sigmoid_exp f : sigmoid f = exp f / (1 + exp f).
Proof. unfold sigmoid. rewrite exp_Ropp. generalize (exp_pos f). intros. field. lra. Qed.

Lemma sigmoid_range f : 0 < sigmoid f < 1.
Proof.
  pose proof (exp_pos (- f)). assert (sigmoid f * (1 + exp (- f)) = 1) by (unfold sigmoid; field; lra). nra.
Qed.

Lemma sigmoid_derivative f : derivable_pt_lim sigmoid f (sigmoid f * (1 - sigmoid f)).
Proof.
  replace sigmoid with (fun f => exp f / (1 + exp f))
    by (apply FunctionalExtensionality.functional_extensionality; intros; now rewrite sigmoid_exp).
  pose proof (exp_pos f). eapply derivative_eq; [differentiate; lra | unfold Rsqr; field; lra].
Qed.

Lemma mean_value (h h' : R -> R) f g : (forall x, derivable_pt_lim h x (h' x)) ->
  exists x, h g - h f = h' x * (g - f) /\ (f <= x <= g \/ g <= x <= f).
Proof.
  intros D. destruct (Rtotal_order f g) as [H|[->|H]]; [|exists g; lra|];
    destruct (MVT_cor2 h h' _ _ H) as (x & ? & ?); auto; exists x; lra.
Qed.

Lemma sigmoid_rises f g : f <= g -> 0 <= sigmoid g - sigmoid f <= 1 / 4 * (g - f).
Proof.
  intros H. destruct (mean_value _ _ f g sigmoid_derivative) as (x & -> & _).
  assert (0 <= sigmoid x * (1 - sigmoid x) <= 1 / 4) by (generalize (sigmoid_range x) (pow2_ge_0 (sigmoid x - 1 / 2)); nra).
  nra.
Qed.

(** * Certified losses *)

Lemma sign_abs y f : y = 1 \/ y = -1 -> Rabs (y * f) = Rabs f.
Proof. intros [-> | ->]; cases. Qed.

Lemma clipped_line a y c : y = 1 \/ y = -1 -> 0 < c -> unit_lipschitz (fun f => clip 0 1 (a - y * f / c)) (1 / c).
Proof.
  intros Hy Hc f g. split; [apply clip_range; lra|]. eapply Rle_trans; [apply clip_close|].
  replace (_ - _) with (1 / c * (y * (g - f))) by lra.
  rewrite Rabs_mult, (sign_abs y), Rabs_minus_sym, Rabs_pos_eq; auto with real. left. apply Rdiv_lt_0_compat; lra.
Qed.

Theorem margin_losses : margin_losses_statement.
Proof.
  intros r y Hr Hy. split; [|split]; try (apply clipped_line; auto; lra).
  intros f g. unfold brier. split; [generalize (sigmoid_range (- y * f)); nra|].
  destruct (mean_value (fun x => sigmoid x * sigmoid x) (fun x => 2 * sigmoid x ^ 2 * (1 - sigmoid x)) (- y * g) (- y * f))
    as (x & H & _).
  { intros x. eapply derivative_eq; [apply (derivable_pt_lim_mult sigmoid sigmoid); apply sigmoid_derivative | ring]. }
  pose proof (sigmoid_range x). set (p := sigmoid x) in *.
  replace (_ - _) with (2 * p ^ 2 * (1 - p) * (y * (g - f))) by lra.
  rewrite Rabs_mult, (sign_abs y), (Rabs_minus_sym g), Rabs_pos_eq by (auto; nra).
  apply Rmult_le_compat_r; [apply Rabs_pos|].
  generalize (Rmult_le_pos _ (p + 1 / 3) (pow2_ge_0 (p - 2 / 3))). lra.
Qed.

Theorem regression_losses : regression_losses_statement.
Proof.
  intros B y HB Hy%Rabs_le_iff. pose proof (Rinv_0_lt_compat B HB) as Hinv. assert (Hone : B * / B = 1) by (field; lra).
  split; intros f g; unfold absolute, squared;
    generalize (clip_range (- B) B f ltac:(lra)) (clip_range (- B) B g ltac:(lra)) (clip_close (- B) B f g);
    generalize (clip (- B) B f) (clip (- B) B g) (Rabs (f - g)); intros a b d Ha Hb Hd%Rabs_le_iff; rewrite Rabs_le_iff.
  - unfold Rdiv. rewrite Rinv_mult. cases; nra.
  - assert (Hunit : forall x, - B <= x <= B -> -1 <= (x - y) * / B / 2 <= 1) by (intros; nra).
    assert (Hscaled : forall x, (x - y) ^ 2 / (4 * B ^ 2) = ((x - y) * / B / 2) ^ 2) by (intros; field; lra).
    assert (Hdiff : - (1 / B * d) <= 2 * ((a - y) * / B / 2 - (b - y) * / B / 2) <= 1 / B * d) by nra.
    rewrite !Hscaled. revert Hdiff. generalize (Hunit a Ha) (Hunit b Hb).
    generalize ((a - y) * / B / 2) ((b - y) * / B / 2) (1 / B * d). clear. intros. nra.
Qed.

(** * Training losses *)

Definition smooth (slope : R -> R) curvature := forall f g, f <= g -> 0 <= slope g - slope f <= curvature * (g - f).

Lemma has_slope_convex phi slope : has_slope phi slope -> convex phi.
Proof.
  intros H f h t Ht. generalize (Rmult_le_compat_l (1 - t) _ _ ltac:(lra) (H (f + t * (h - f)) f)).
  generalize (Rmult_le_compat_l t _ _ ltac:(lra) (H (f + t * (h - f)) h)). lra.
Qed.

Lemma has_slope_rises phi slope f g : has_slope phi slope -> f <= g -> slope f <= slope g.
Proof. intros H [Hfg| ->]; [generalize (H f g) (H g f); nra | lra]. Qed.

(* The slope changes by at most curvature times the score, and in the same direction. *)
Lemma smooth_product slope c f g : smooth slope c ->
  (slope g - slope f) * (slope g - slope f) <= c * ((slope g - slope f) * (g - f)) /\
  0 <= (slope g - slope f) * (g - f) <= c * ((g - f) * (g - f)).
Proof. intros H. destruct (Rle_dec f g); [specialize (H f g ltac:(lra)) | specialize (H g f ltac:(lra))]; nra. Qed.

Definition hinge_slope y f := if Rle_dec 0 (1 - y * f) then - y else 0.

Lemma hinge_has_slope y : has_slope (hinge y) (hinge_slope y).
Proof. intros f g. unfold hinge, hinge_slope. cases. Qed.

Lemma hinge_slope_le y f : y = 1 \/ y = -1 -> Rabs (hinge_slope y f) <= 1.
Proof. intros. unfold hinge_slope. cases. Qed.

Lemma huber_has_slope t y : 0 < t -> has_slope (huber t y) (huber_slope t y).
Proof.
  intros Ht f g. unfold huber, huber_slope. replace (g - f) with ((y - f) - (y - g)) by lra.
  generalize (y - f) (y - g). intros a b. generalize (pow2_ge_0 (a - b)) (pow2_ge_0 (t - b)) (pow2_ge_0 (t + b)). cases; nra.
Qed.

Lemma huber_slope_le t y f : 0 < t -> Rabs (huber_slope t y f) <= t.
Proof. intros Ht. apply Rabs_le_iff. unfold huber_slope. generalize (clip_range (- t) t (y - f)). lra. Qed.

Lemma huber_smooth t y : smooth (huber_slope t y) 1.
Proof. intros f g H. unfold huber_slope. generalize (clip_rises (- t) t (y - g) (y - f)). lra. Qed.

Lemma logistic_has_slope y : has_slope (logistic y) (logistic_slope y).
Proof.
  intros f g. unfold logistic, logistic_slope.
  destruct (mean_value (fun x => ln (1 + exp x)) sigmoid (- y * f) (- y * g)) as (x & H & Hx).
  { intros x. pose proof (exp_pos x). eapply derivative_eq; [differentiate; lra | rewrite sigmoid_exp; cbv beta; field; lra]. }
  enough (0 <= (sigmoid x - sigmoid (- y * f)) * (- y * g - - y * f)) by lra.
  revert Hx. generalize (- y * f) (- y * g). intros a b [[Hx]|[? Hx]]; generalize (sigmoid_rises _ _ Hx); nra.
Qed.

Lemma logistic_slope_abs y f : y = 1 \/ y = -1 -> Rabs (logistic_slope y f) = sigmoid (- y * f).
Proof. intros Hy. unfold logistic_slope. rewrite sign_abs by lra. apply Rabs_pos_eq. left. apply sigmoid_range. Qed.

Lemma logistic_smooth y : y = 1 \/ y = -1 -> smooth (logistic_slope y) (1 / 4).
Proof.
  intros Hy f g H. unfold logistic_slope.
  generalize (sigmoid_rises (- y * f) (- y * g)) (sigmoid_rises (- y * g) (- y * f)). destruct Hy as [-> | ->]; lra.
Qed.

Definition square_slope y f := 2 * (f - y).

Lemma square_has_slope y : has_slope (square y) (square_slope y).
Proof. intros f g. unfold square, square_slope. generalize (pow2_ge_0 (g - f)). lra. Qed.

Lemma square_smooth y : smooth (square_slope y) 2.
Proof. intros f g. unfold square_slope. lra. Qed.
