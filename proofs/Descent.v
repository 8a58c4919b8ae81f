(** Gradient descent and SGD: a short step never moves two runs apart, so only the changed row does. *)
From Stabgen Require Export Certificate Losses.

Lemma project_close {V : space} radius (u w : V) : distance (project radius u) (project radius w) <= distance u w.
Proof.
  destruct radius as [[r Hr]|]; simpl; [|lra]. apply le_of_squares; [apply distance_nonneg|].
  assert (Hfactor : forall p, 0 <= r / Rmax r p <= 1 /\ r / Rmax r p * p = Rmin r p).
  { intros p. assert (H : r / Rmax r p * Rmax r p = r) by (field; cases). revert H. generalize (r / Rmax r p). intros a. cases; nra. }
  destruct (Hfactor (norm u)) as [Ha Hu], (Hfactor (norm w)) as [Hb Hw]. set (a := r / _) in Ha, Hu |- *. set (b := r / _) in Hb, Hw |- *.
  assert (Hradial : (a * norm u - b * norm w) ^ 2 <= (norm u - norm w) ^ 2).
  { rewrite Hu, Hw. generalize (norm u) (norm w). clear. intros p q. generalize (pow2_ge_0 (p - q)). cases; nra. }
  assert (Hangle : 0 <= (1 - a * b) * (norm u * norm w - dot u w)).
  { apply Rmult_le_pos; [clear - Ha Hb; nra | generalize (dot_le u w) (Rle_abs (dot u w)); lra]. }
  rewrite !distance_square. expand. rewrite <- !norm_square. lra.
Qed.

Lemma smooth_objective_limits T slope sigma c : smooth_objective T slope sigma c ->
  0 < c /\ 0 < sigma /\ forall z, smooth (slope (target T z)) c /\ forall f, Rabs (slope (target T z) f) <= sigma.
Proof.
  intros [(Hy & -> & -> & ->) | (Ht & -> & ->)]; do 2 (split; [lra|]); intros z; split;
    auto using logistic_smooth, huber_smooth, huber_slope_le.
  intros f. rewrite logistic_slope_abs by auto. left. apply sigmoid_range.
Qed.

Lemma dot_gradient T slope zs w t :
  dot (gradient T slope zs w) t = total zs (fun z => slope (target T z) (score T w z) * score T t z).
Proof. induction zs; simpl; expand; [easy|]. now rewrite IHzs, (dot_sym _ _ t). Qed.

Section Step.
Context {T : task} {kappa sigma c : R} {slope : R -> R -> R} (HT : rows_within T kappa) (Hsmooth : smooth_objective T slope sigma c).
Context (radius : option posreal) {step decay : R} (Hdecay : 0 <= decay) (Hstep : 0 < step <= largest_step c kappa decay).
Context (divisor : R) (Hdivisor : 0 < divisor).
Let next := update T slope radius step decay divisor.
Let limits := smooth_objective_limits _ _ _ _ Hsmooth.

Lemma step_is_short : 0 < step * (c * kappa ^ 2) <= 2 * (1 - step * decay).
Proof.
  assert (0 < c * kappa ^ 2) by (apply Rmult_lt_0_compat, pow_lt; [apply limits | apply HT]).
  assert (largest_step c kappa decay * (c * kappa ^ 2 + 2 * decay) = 2) by (unfold largest_step; field; lra).
  generalize dependent (c * kappa ^ 2). intros. nra.
Qed.

Lemma gradient_change zs u w (G := sub (gradient T slope zs u) (gradient T slope zs w)) :
  0 <= dot G (sub u w) /\ dot G G <= INR (length zs) * (c * kappa ^ 2 * dot G (sub u w)).
Proof.
  set (change z := slope (target T z) (score T u z) - slope (target T z) (score T w z)).
  assert (HG : forall t, dot G t = total zs (fun z => change z * score T t z)).
  { intros t. unfold G. rewrite dot_sub, !dot_gradient, <- total_minus. apply total_ext; intros. unfold change. ring. }
  pose proof (fun z => smooth_product _ _ (score T w z) (score T u z) (proj1 (proj2 (proj2 limits) z))) as Hproduct.
  split; [rewrite HG; apply total_nonneg; intros z; unfold score at 1; rewrite dot_sub; apply Hproduct|].
  set (size := total zs (fun z => Rabs (change z))).
  assert (Hnorm : norm G <= kappa * size).
  { apply norm_le; [apply Rmult_le_pos; [left; apply HT | apply total_nonneg; intros; apply Rabs_pos]|]. intros t.
    replace (_ * norm t) with (kappa * norm t * size) by ring. unfold size. rewrite HG, <- total_scal. apply total_le; intros z.
    eapply Rle_trans; [apply Rle_abs|]. rewrite Rabs_mult, Rmult_comm. apply Rmult_le_compat_r; auto using Rabs_pos, score_le. }
  assert (Hsize : size * size <= INR (length zs) * (c * dot G (sub u w))).
  { eapply Rle_trans; [apply total_square_le|]. apply Rmult_le_compat_l; [apply pos_INR|]. rewrite HG, <- total_scal.
    apply total_le; intros z. rewrite <- Rabs_mult, Rabs_pos_eq by apply Rle_0_sqr. unfold score at 1. rewrite dot_sub. apply Hproduct. }
  rewrite <- norm_square.
  generalize (Rmult_le_compat _ _ _ _ (norm_nonneg G) (norm_nonneg G) Hnorm Hnorm) (Rmult_le_compat_l _ _ _ (pow2_ge_0 kappa) Hsize). lra.
Qed.

Lemma shared_rows zs u w : INR (length zs) <= divisor -> distance (next zs u) (next zs w) <= (1 - step * decay) * distance u w.
Proof.
  intros Hlength. pose proof step_is_short as Hshort. eapply Rle_trans; [apply project_close|].
  apply le_of_squares; [apply Rmult_le_pos; [lra | apply distance_nonneg]|].
  destruct (gradient_change zs u w) as [Hinner Hsquare]. set (gu := gradient _ _ _ u) in *. set (gw := gradient _ _ _ w) in *.
  set (a := 1 - step * decay) in *. set (h := step / divisor). replace (- step / divisor) with (- h) by (unfold h; lra).
  assert (Hh : 0 < h) by (apply Rdiv_lt_0_compat; lra). assert (Hscale : step = h * divisor) by (unfold h; field; lra).
  assert (Hpull : h * dot (sub gu gw) (sub gu gw) <= 2 * a * dot (sub gu gw) (sub u w)).
  { eapply Rle_trans; [apply Rmult_le_compat_l, Hsquare; lra|]. rewrite <- !Rmult_assoc. apply Rmult_le_compat_r; auto.
    assert (0 < c * kappa ^ 2) by (apply (Rmult_lt_reg_l step); lra). assert (h * INR (length zs) <= step) by nra.
    rewrite Rmult_assoc. generalize dependent (c * kappa ^ 2). intros. nra. }
  apply (Rmult_le_compat_l h) in Hpull; [|lra].
  replace (a * _ * (a * _)) with (a * a * (distance u w * distance u w)) by ring. revert Hpull. rewrite !distance_square. expand.
  rewrite !(dot_sym _ u gu), !(dot_sym _ u gw), !(dot_sym _ w gw), (dot_sym _ gw gu). lra.
Qed.

Lemma removed_row zs j w : (j < length zs)%nat -> distance (next zs w) (next (without j zs) w) <= sigma * kappa * (step / divisor).
Proof.
  intros Hj. eapply Rle_trans; [apply project_close|]. assert (0 < step / divisor) by (apply Rdiv_lt_0_compat; lra).
  destruct limits as (_ & Hsigma & Hslope). apply distance_le; [destruct HT; left; do 2 (apply Rmult_lt_0_compat; auto)|].
  intros t. expand. rewrite !dot_gradient, (total_without j zs) by easy. set (z := example j zs).
  assert (Hrow : Rabs (slope (target T z) (score T w z) * score T t z) <= sigma * (kappa * norm t)).
  { rewrite Rabs_mult. apply Rmult_le_compat; auto using Rabs_pos, score_le. apply Hslope. }
  apply Rabs_le_iff in Hrow. generalize (Rmult_le_compat_l (step / divisor) _ _ ltac:(lra) (proj1 Hrow)). lra.
Qed.

End Step.

Theorem gradient_descent_linear : gradient_descent_linear_statement.
Proof.
  intros T n kappa slope sigma c radius step decay steps Hn HT Hsmooth Hdecay Hstep. pose proof (INR_pos n Hn) as Hpos.
  pose proof (step_is_short HT Hsmooth Hdecay Hstep) as Hshort.
  set (reach k := if Rle_dec decay 0 then step * INR k / INR n else (1 - exp (INR k * ln (1 - step * decay))) / (decay * INR n)).
  replace (descent_gamma _ _ _ _ _ _ _) with (lipschitz T * kappa * (sigma * kappa * reach steps))
    by (unfold descent_gamma, reach; ring).
  apply has_gamma_intro; auto. intros zs j <- Hj. unfold gradient_descent. induction steps as [|k IH]; simpl Nat.iter.
  - rewrite distance_self. unfold reach. simpl INR at 1 3. rewrite Rmult_0_l, exp_0. destruct Rle_dec; lra.
  - replace (reach (S k)) with (step / INR (length zs) + (1 - step * decay) * reach k).
    2: { unfold reach. rewrite S_INR. destruct Rle_dec; [replace decay with 0 by lra; lra|].
         rewrite (Rmult_plus_distr_r (INR k)), exp_plus, Rmult_1_l, exp_ln by lra. field. lra. }
    rewrite Rmult_plus_distr_l. eapply Rle_trans; [apply distance_triangle|].
    apply Rplus_le_compat; [apply (removed_row HT Hsmooth radius Hstep _ Hpos zs j _ Hj)|].
    eapply Rle_trans; [apply (shared_rows HT Hsmooth radius Hdecay Hstep _ Hpos); rewrite length_without by easy; lra|].
    apply (Rmult_le_compat_l (1 - step * decay)) in IH; lra.
Qed.

Lemma visits_le (orders : list (list nat)) j : Forall (@NoDup nat) orders -> (count_occ Nat.eq_dec (concat orders) j <= length orders)%nat.
Proof.
  induction 1 as [|order rest Horder]; simpl; auto. rewrite count_occ_app.
  generalize (proj1 (NoDup_count_occ Nat.eq_dec order) Horder j). lia.
Qed.

Theorem sgd_linear : sgd_linear_statement.
Proof.
  intros T n kappa slope sigma c radius step orders Hn HT Hsmooth Hstep Horders.
  apply has_beta_intro; auto using linear_range. intros zs j x z _ _. set (next := update T slope radius step 0 1).
  assert (Hshared : forall rows u w, INR (length rows) <= 1 -> distance (next rows u) (next rows w) <= distance u w).
  { intros rows u w H. eapply Rle_trans; [apply (shared_rows HT Hsmooth radius (Rle_refl 0) Hstep 1 Rlt_0_1), H | lra]. }
  assert (Hown : forall i w, distance (next (i :: nil) w) (next nil w) <= sigma * kappa * step).
  { intros i w. eapply Rle_trans; [apply (removed_row HT Hsmooth radius Hstep 1 Rlt_0_1 (i :: nil) O); simpl; lia | lra]. }
  assert (Hpush : 0 <= sigma * kappa * step) by (eapply Rle_trans, (Hown O zero); apply distance_nonneg).
  set (run zs := fold_left (fun w i => next (example i zs :: nil) w)).
  assert (Hrun : forall order u w, distance (run zs order u) (run (replace j x zs) order w) <=
                                   distance u w + 2 * (sigma * kappa * step) * INR (count_occ Nat.eq_dec order j)).
  { induction order as [|i order IH]; intros u w; [simpl; lra|]. eapply Rle_trans; [apply IH|]. cbn [count_occ].
    destruct Nat.eq_dec as [_|Hi].
    - set (old := example i zs). set (new := example i _). rewrite S_INR.
      generalize (distance_triangle (next (old :: nil) u) (next nil u) (next (new :: nil) w)) (Hown old u) (Hown new w).
      generalize (distance_triangle (next nil u) (next nil w) (next (new :: nil) w)) (Hshared nil u w Rle_0_1).
      rewrite (distance_sym (next nil w)). lra.
    - rewrite example_replace_other by easy. apply Rplus_le_compat_r, Hshared. simpl. lra. }
  replace (sgd_beta _ _ _ _ _) with (lipschitz T * kappa * (2 * (sigma * kappa * step) * INR (length orders)))
    by (unfold sgd_beta; ring).
  apply loss_close; auto. eapply Rle_trans; [apply Hrun|]. rewrite distance_self, Rplus_0_l.
  apply Rmult_le_compat_l; [lra | now apply le_INR, visits_le].
Qed.
