(** The minimiser of a penalised objective: it exists, and the objective rises quickly around it. *)
From Stabgen Require Export InnerProduct Losses.

(* A slope s of phi at the very score M s that it brings about, where M falls as s rises. *)
Lemma balance phi slope (M : R -> R) K : has_slope phi slope ->
  (forall s s', s <= s' -> 0 <= M s - M s' <= K * (s' - s)) -> {s | forall b, phi (M s) + s * (b - M s) <= phi b}.
Proof.
  intros Hphi HM. assert (HK : 0 <= K) by (specialize (HM 0 1); lra).
  assert (Hfalls : forall s s', s <= s' -> slope (M s') <= slope (M s)).
  { intros s s' H%HM. apply (has_slope_rises phi); auto. lra. }
  destruct (completeness (fun s => s <= slope (M s))) as (s & Hupper & Hleast).
  { exists (Rmax 0 (slope (M 0))). intros s Hs. generalize (Hfalls 0 s). cases. }
  { exists (Rmin 0 (slope (M 0))). generalize (Hfalls (slope (M 0)) 0). cases. }
  assert (Hbelow : forall t, 0 < t -> s - t <= slope (M (s - t))).
  { intros t Ht. apply Rnot_lt_le; intros H. enough (s <= s - t) by lra. apply Hleast. intros r Hr. generalize (Hfalls (s - t) r). lra. }
  assert (Habove : forall t, 0 < t -> slope (M (s + t)) <= s + t) by (intros t Ht; generalize (Hupper (s + t)); lra).
  exists s. intros b. destruct (Req_dec b (M s)) as [->|Hb]; [lra|].
  set (far := Rabs (b - M s)). set (off := Rabs (slope (M s) - s)).
  assert (Hfar : 0 < far) by (apply Rabs_pos_lt; lra). pose proof (proj1 (Rabs_le_iff _ off) (Rle_refl _)) as Hoff.
  apply (le_in_the_limit _ _ (off * K + far) (far / (K + 1))); [apply Rdiv_lt_0_compat; lra|]. intros t [Ht Hsmall].
  apply (Rmult_le_compat_r (K + 1)) in Hsmall; [|lra]. replace (_ / _ * _) with far in Hsmall by (field; lra).
  unfold far, Rabs in *. destruct Rcase_abs.
  - generalize (HM s (s + t) ltac:(lra)) (Habove t Ht) (Hphi (M (s + t)) b) (Hphi (M s) (M (s + t))).
    generalize (M (s + t)). intros m Hm ? ? ?.
    assert (0 <= (s + t - slope m) * (m - b)) by nra. assert (0 <= (off - (slope (M s) - s)) * (M s - m)) by nra. nra.
  - generalize (HM (s - t) s ltac:(lra)) (Hbelow t Ht) (Hphi (M (s - t)) b) (Hphi (M s) (M (s - t))).
    generalize (M (s - t)). intros m Hm ? ? ?.
    assert (0 <= (slope m - (s - t)) * (b - m)) by nra. assert (0 <= (off + (slope (M s) - s)) * (m - M s)) by nra. nra.
Qed.

Section Objective.
Context (T : task) (C : R) (phi : R -> R -> R) (HC : 0 < C).
Let fit zs w := total zs (fun z => phi (target T z) (score T w z)).

(* Compare w with w + t (u - w), and let t fall to 0. *)
Lemma quadratic_growth zs w u : (forall z, convex (phi (target T z))) ->
  minimises T C phi zs w -> objective T C phi zs w + distance u w * distance u w / 2 <= objective T C phi zs u.
Proof.
  intros Hconvex Hw. apply (le_in_the_limit _ _ (distance u w * distance u w / 2) 1); [lra|]. intros t Ht.
  specialize (Hw (add w (scale t (sub u w)))).
  assert (Hfit : fit zs (add w (scale t (sub u w))) <= fit zs w + t * (fit zs u - fit zs w)).
  { unfold fit. rewrite <- total_minus, <- total_scal, <- total_plus. apply total_le; intros z.
    unfold score. expand. apply Hconvex. lra. }
  apply (Rmult_le_compat_l C) in Hfit; [|lra]. apply (Rmult_le_reg_l t); [lra|].
  revert Hw Hfit. unfold objective, fit. rewrite distance_square. expand. rewrite (dot_sym _ w u). lra.
Qed.

Context (slope : R -> R -> R) (Hslope : forall z, has_slope (phi (target T z)) (slope (target T z))).

Let growth zs w u := quadratic_growth zs w u (fun z => has_slope_convex _ _ (Hslope z)).

(* The minimiser when the penalty is centred on c, found one row at a time. *)
Lemma centred_minimiser zs : forall c, {w | forall u, C * fit zs w + dot (sub c w) (sub u w) <= C * fit zs u}.
Proof.
  induction zs as [|z zs IH]; intros c; [exists c; intros u; unfold fit; simpl; expand; lra|].
  set (x := row T z). set (W s := proj1_sig (IH (add c (scale (- C * s) x)))).
  assert (HW : forall s u, C * fit zs (W s) + dot (sub (add c (scale (- C * s) x)) (W s)) (sub u (W s)) <= C * fit zs u).
  { intros s. apply (proj2_sig (IH _)). }
  clearbody W. destruct (balance _ _ (fun s => dot (W s) x) (C * dot x x) (Hslope z)) as [s Hs].
  - intros s s' [Hss| <-]; [|lra]. rewrite <- dot_sub.
    assert (H : dot (sub (W s) (W s')) (sub (W s) (W s')) <= C * (s' - s) * dot (sub (W s) (W s')) x).
    { generalize (HW s (W s')) (HW s' (W s)). expand. rewrite !(dot_sym _ x). lra. }
    replace (C * dot x x * (s' - s)) with (C * (s' - s) * dot x x) by lra. assert (Hk : 0 < C * (s' - s)) by nra.
    revert H Hk. generalize (C * (s' - s)) (sub (W s) (W s')). intros k D H Hk.
    generalize (dot_square_le D x) (dot_nonneg _ D) (dot_nonneg _ x). intros ? ? Hx. split; [nra|].
    apply (Rmult_le_compat_r _ _ _ Hx) in H. assert (0 <= k * dot x x) by nra. nra.
  - exists (W s). intros u. generalize (HW s u) (Rmult_le_compat_l C _ _ (Rlt_le _ _ HC) (Hs (dot u x))).
    unfold fit. cbn [total]. unfold score. fold x. expand. rewrite !(dot_sym _ x). lra.
Qed.

Lemma minimisers_exist : exists w, forall zs, minimises T C phi zs (w zs).
Proof.
  exists (fun zs => proj1_sig (centred_minimiser zs zero)). intros zs u. destruct centred_minimiser as [w Hw]. simpl.
  generalize (Hw u) (dot_nonneg _ (sub u w)). unfold objective, fit. expand. rewrite (dot_sym _ w u). lra.
Qed.

(* Add the growth of the two objectives. Only the removed row's slope, at the weights without it, is left. *)
Lemma removal_distance kappa sigma zs j w w' : rows_within T kappa -> (j < length zs)%nat ->
  minimises T C phi zs w -> minimises T C phi (without j zs) w' ->
  Rabs (slope (target T (example j zs)) (score T w' (example j zs))) <= sigma -> distance w w' <= C * sigma * kappa.
Proof.
  intros HT Hj Hw Hw' Hsigma. generalize (growth _ _ w' Hw) (growth _ _ w Hw'). unfold objective.
  rewrite !(total_without j zs), (distance_sym w') by easy. set (z := example j zs) in *.
  pose proof (Hslope z (score T w' z) (score T w z)) as Hline. set (g := slope _ _) in *.
  assert (Hg : Rabs (g * (score T w z - score T w' z)) <= sigma * (kappa * distance w w')).
  { rewrite Rabs_mult. apply Rmult_le_compat; auto using Rabs_pos, score_close. }
  apply Rabs_le_iff in Hg. intros. assert (distance w w' * distance w w' <= C * sigma * kappa * distance w w') by nra.
  assert (0 <= C * sigma * kappa) by (destruct HT; pose proof (Rabs_pos g); repeat apply Rmult_le_pos; lra).
  generalize dependent (C * sigma * kappa). generalize (distance w w'). clear. intros. nra.
Qed.

(* With a smooth loss, the gradient at the minimiser is 0. *)
Lemma stationary curvature zs w t : (forall z, smooth (slope (target T z)) curvature) -> minimises T C phi zs w ->
  dot w t + C * total zs (fun z => slope (target T z) (score T w z) * score T t z) = 0.
Proof.
  intros Hsmooth Hw. set (pull := total _ _). set (squares := total zs (fun z => score T t z * score T t z)).
  set (rest := dot t t / 2 + C * curvature * squares).
  assert (H : forall h, 0 <= h * (dot w t + C * pull) + h * h * rest).
  { intros h. assert (Hfit : fit zs (add w (scale h t)) <= fit zs w + h * pull + h * h * curvature * squares).
    { unfold fit, pull, squares. rewrite <- !total_scal, <- !total_plus. apply total_le; intros z. unfold score. expand.
      generalize (dot w (row T z)) (dot t (row T z)). intros f d.
      generalize (Hslope z (f + h * d) f) (smooth_product _ _ f (f + h * d) (Hsmooth z)). lra. }
    generalize (Hw (add w (scale h t))) (Rmult_le_compat_l C _ _ (Rlt_le _ _ HC) Hfit).
    unfold objective, fit, rest. expand. rewrite (dot_sym _ t w). lra. }
  revert H. generalize (dot w t + C * pull). intros g H.
  apply Rle_antisym; apply (le_in_the_limit _ _ rest 1); try lra; intros h Hh; [specialize (H (- h)) | specialize (H h)]; nra.
Qed.

End Objective.

Theorem solver_error : solver_error_statement.
Proof.
  intros T C phi zs w u slope slack HC Hconvex Hw Hline g.
  assert (Hg : forall t, dot g t = dot u t + C * sum (length zs) (fun j => slope j * score T t (example j zs))).
  { intros t. unfold g. generalize (length zs) u. intros k. induction k as [|k IH]; intros start; [simpl; lra|].
    rewrite seq_S, fold_right_app, IH. simpl. unfold score. expand. rewrite (dot_sym _ t). lra. }
  clearbody g.
  rewrite <- (sqrt_square (distance u w)) by apply distance_nonneg. apply sqrt_le_1_alt.
  pose proof (sum_le _ _ _ (fun j => Hline j (score T w (example j zs)))) as Hsum. cbv beta in Hsum.
  rewrite sum_minus, sum_plus, (sum_ext _ _ _ (fun j _ => Rmult_minus_distr_l _ _ _)), sum_minus in Hsum.
  generalize (quadratic_growth T C phi HC zs w u Hconvex Hw) (Rmult_le_compat_l C _ _ (Rlt_le _ _ HC) Hsum).
  generalize (Hg u) (Hg w) (dot_nonneg _ (add g (sub w u))). unfold objective. rewrite !total_sum, distance_square. expand.
  rewrite !(dot_sym _ w g), !(dot_sym _ u g), (dot_sym _ w u). change (fun j => slack j) with slack. lra.
Qed.
