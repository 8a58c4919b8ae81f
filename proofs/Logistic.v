(** Logistic regression, whose slope is below sigmoid M because no margin exceeds M. *)
From Coq Require Import QArith Qreals Qround.
From Stabgen Require Export Penalised.
Open Scope R_scope.

(** * exp to six places, from exp (2 x) = exp x ^ 2 *)

Definition grid (x : Q) (up : Z) : Q := (Qfloor (x * inject_Z (2 ^ 64)) + up) # (2 ^ 64).
Fixpoint squarings (k : nat) (up : Z) (x : Q) : Q := match k with O => x | S i => squarings i up (grid (x * x) up) end.

Lemma grid_close x : (grid x 0 <= x <= grid x 1)%Q.
Proof.
  generalize (Qfloor_le (x * inject_Z (2 ^ 64))) (Qlt_floor (x * inject_Z (2 ^ 64))). unfold grid.
  generalize (Qfloor (x * inject_Z (2 ^ 64))). intros z. unfold Qle, Qlt. cbn [Qmult inject_Z Qnum Qden]. lia.
Qed.

Lemma squarings_close k : forall low high x, (0 <= low)%Q -> Q2R low <= exp x <= Q2R high ->
  Q2R (squarings k 0 low) <= exp (2 ^ k * x) <= Q2R (squarings k 1 high).
Proof.
  induction k as [|k IH]; intros low high x Hlow H; [simpl; now rewrite Rmult_1_l|].
  replace (2 ^ S k * x) with (2 ^ k * (x + x)) by (simpl; ring). apply IH.
  - assert (Hfloor : (0 <= Qfloor (low * low * inject_Z (2 ^ 64)))%Z).
    { apply (Qfloor_resp_le 0). now repeat apply Qmult_le_0_compat. }
    unfold grid, Qle. cbn [Qnum Qden]. lia.
  - generalize (Qle_Rle _ _ (proj1 (grid_close (low * low)))) (Qle_Rle _ _ (proj2 (grid_close (high * high)))).
    apply Qle_Rle in Hlow. rewrite RMicromega.Q2R_0 in Hlow. rewrite exp_plus, !Q2R_mult. nra.
Qed.

Lemma exp_near_peak : 3.591104 <= exp 1.27846 <= 3.59111.
Proof.
  set (x := 1.27846 / 2 ^ 30).
  destruct (squarings_close 30 (1 + 1.27846 / 2 ^ 30) (1 + 1.27846 / 2 ^ 30 + 1 / 2 ^ 58) x) as [Hlow Hhigh]; [now vm_compute| |].
  - assert (exp x * exp (- x) = 1) by now rewrite <- exp_plus, Rplus_opp_r, exp_0.
    assert (exp x * (1 - x) <= 1) by (generalize (exp_ineq1_le (- x)) (exp_pos x); nra).
    generalize (exp_ineq1_le x). set (low := (_ + _)%Q) at 1. set (high := (_ + _)%Q). vm_compute in low, high.
    unfold low, high, Q2R, x in *. cbn [Qnum Qden] in *. lra.
  - replace (2 ^ 30 * x) with 1.27846 in * by (unfold x; lra).
    split; [eapply Rle_trans, Hlow | eapply Rle_trans; [apply Hhigh|]]; apply Qle_Rle; now vm_compute.
Qed.

(** * m sigmoid (- m) rises until 1.27846 at least, and never exceeds 0.278465 *)

Lemma miss_probability m : 0 < sigmoid (- m) /\ sigmoid (- m) * (1 + exp m) = 1.
Proof. split; [apply sigmoid_range|]. unfold sigmoid. rewrite Ropp_involutive. field. generalize (exp_pos m). lra. Qed.

Lemma peak m : m * sigmoid (- m) <= 0.278465.
Proof.
  destruct (miss_probability m). enough (m <= 0.278465 * (1 + exp m)) by nra.
  assert (1 <= 0.278465 * exp 1.278465) by (generalize (exp_tangent 1.27846 1.278465) exp_near_peak; lra).
  generalize (exp_tangent 1.278465 m) (exp_pos m). destruct (Rle_dec m 0.278465); nra.
Qed.

Lemma before_peak t m : t <= m -> 0 <= m <= 1.27846 -> t * sigmoid (- t) * (1 + exp m) <= m.
Proof.
  intros Ht Hm. destruct (miss_probability t). enough (t * (1 + exp m) <= m * (1 + exp t)) by nra.
  assert ((m - 1) * exp m <= 1) by (generalize (exp_le _ _ (proj2 Hm)) exp_near_peak (exp_pos m); nra).
  generalize (Rmult_le_compat_l m _ _ (proj1 Hm) (exp_tangent m t)). nra.
Qed.

(** * The margins *)

Lemma margins_limited T n C kappa M zs w : 0 < C -> rows_within T kappa -> classifies T -> 0 < n -> INR (length zs) <= n ->
  margin_limit n C kappa M -> minimises T C logistic zs w -> kappa * norm w <= M.
Proof.
  intros HC HT Hy Hn Hlength HM Hw. unfold margin_limit in HM. set (c := C * n * kappa ^ 2) in *. set (m := kappa * norm w).
  assert (Hkappa : 0 < C * kappa ^ 2) by (destruct HT; apply Rmult_lt_0_compat; nra).
  assert (Hc : 0 < c) by (unfold c; nra). assert (Hm : 0 <= m) by (apply Rmult_le_pos; [left; apply HT | apply norm_nonneg]).
  (* The gradient is 0, so |w|^2 is C times the sum of t sigmoid (- t) over the margins t. *)
  assert (Hterms : forall h, 0 <= h -> (forall t, t <= m -> t * sigmoid (- t) <= h) -> m * m <= c * h).
  { intros h Hh H.
    pose proof (stationary T C logistic HC logistic_slope (fun z => logistic_has_slope _) _ zs w w
      (fun z => logistic_smooth _ (Hy z)) Hw) as Hzero.
    assert (Htotal : total zs (fun _ => - h) <= total zs (fun z => logistic_slope (target T z) (score T w z) * score T w z)).
    { apply total_le; intros z. unfold logistic_slope. rewrite <- (Ropp_mult_distr_l _ (score T w z)).
      generalize (H (target T z * score T w z)) (score_le T kappa w z HT). rewrite <- (sign_abs _ _ (Hy z)), Rabs_le_iff. fold m. lra. }
    rewrite total_const in Htotal. rewrite <- norm_square in Hzero.
    assert (INR (length zs) * h <= n * h) by nra. assert (norm w * norm w <= C * (n * h)) by nra.
    unfold m, c. generalize (pow2_ge_0 kappa). nra. }
  pose proof (Hterms 0.278465 ltac:(lra) (fun t _ => peak t)) as Hpeak.
  pose proof (sqrt_sqrt (0.27847 * c) ltac:(lra)). pose proof (sqrt_pos (0.27847 * c)). set (root := sqrt _) in *.
  destruct HM as [HM|[Hsmall HM]]; [apply Rle_trans with root; auto; apply le_of_squares; lra|].
  assert (Hbefore : m <= 1.27846) by (apply le_of_squares; nra).
  destruct (miss_probability m) as [Hmiss Hone]. pose proof (exp_pos m). pose proof (exp_pos M).
  assert (Hroot : m * m <= c * (m * sigmoid (- m))).
  { apply Hterms; [nra|]. intros t Ht.
    apply (Rmult_le_reg_r (1 + exp m)); [lra|]. rewrite (Rmult_assoc m), Hone, Rmult_1_r. now apply before_peak. }
  apply Rnot_lt_le; intros Hlarge. assert (0 < M) by nra. pose proof (exp_increasing _ _ Hlarge).
  assert (m <= c * sigmoid (- m)) by (apply (Rmult_le_reg_l m); lra).
  assert (m * (1 + exp m) <= c) by (rewrite <- (Rmult_1_r c), <- Hone at 1; nra). nra.
Qed.

Theorem logistic_regression : logistic_regression_statement.
Proof.
  intros T n C kappa M Hn HC HT Hy HM.
  apply (penalised_intro _ _ _ _ logistic_slope _ (C * sigmoid M * kappa)); auto using logistic_has_slope;
    [unfold logistic_gamma; ring|].
  intros zs j w w' Hl Hj Hw Hw'. apply (removal_distance T C logistic HC logistic_slope) with zs j; auto using logistic_has_slope.
  apply (margins_limited T (INR n) C kappa M) in Hw'; auto using INR_pos; [|rewrite length_without, Hl by easy; lra].
  rewrite logistic_slope_abs by auto. set (z := example j zs).
  generalize (score_le T kappa w' z HT) (sigmoid_rises (- target T z * score T w' z) M).
  rewrite <- (sign_abs _ _ (Hy z)), Rabs_le_iff. lra.
Qed.
