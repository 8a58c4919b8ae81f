(** From a stability constant to a certificate, also for a solution that is only near the stable one. *)
From Stabgen Require Export InnerProduct Tightest.

Lemma risk_bound_rises n gamma delta lam r r' : 0 < lam -> r <= r' ->
  risk_bound n gamma delta lam r <= risk_bound n gamma delta lam r'.
Proof.
  intros Hlam H. unfold risk_bound, tilt_risk_bound. destruct Rle_dec; apply Rle_min_compat_l; [|lra].
  assert (exp (- lam) < 1) by (rewrite <- exp_0; apply exp_increasing; lra).
  apply Rplus_le_compat_l, Rmult_le_compat_r; [left; apply Rinv_0_lt_compat; lra|].
  apply Rplus_le_compat_l, Ropp_le_contravar, exp_le. nra.
Qed.

Lemma certificate n (exact M : learner) gamma error : (0 < n)%nat ->
  (forall zs z, 0 <= exact zs z <= 1) -> (forall zs z, 0 <= M zs z <= 1) ->
  (forall N, replacement_stable N n exact (2 * gamma)) ->
  (forall zs z, length zs = n -> Rabs (M zs z - exact zs z) <= error zs) -> certifies n M gamma error.
Proof.
  intros Hn Hexact HM Hstable Hclose N delta lam HN Hd Hlam.
  assert (Hcapped : stable N n exact (capped gamma)).
  { do 2 (split; auto). split; [intros zs z _ _; auto|]. intros zs j x z Hs Hj Hx Hz. unfold capped.
    apply Rmin_case; [now apply (Hstable N)|]. generalize (Hexact zs z) (Hexact (replace j x zs) z). rewrite Rabs_le_iff. lra. }
  eapply Rle_trans, (risk N n exact _ delta lam Hcapped Hd Hlam). apply Pr_gt_le. intros zs Hs.
  unfold certified_risk. set (e := Rmin 1 (error zs)).
  assert (He : forall z, Rabs (M zs z - exact zs z) <= e).
  { intros z. apply Rmin_glb; [|apply Hclose, Hs]. generalize (HM zs z) (Hexact zs z). rewrite Rabs_le_iff. lra. }
  assert (Htrue : Rabs (true_risk N M zs - true_risk N exact zs) <= e) by now apply avg_close.
  assert (Hseen : Rabs (empirical_risk n M zs - empirical_risk n exact zs) <= e) by now apply avg_close.
  rewrite Rabs_le_iff in Htrue, Hseen.
  assert (Hstart : empirical_risk n exact zs <= Rmin 1 (empirical_risk n M zs + e)).
  { apply Rmin_glb; [apply (empirical_risk_range _ _ _ _ _ Hcapped Hs) | lra]. }
  apply (risk_bound_rises (INR n) (capped gamma) delta lam _ _ (proj1 Hlam)) in Hstart.
  assert (true_risk N M zs <= 1) by (apply avg_le_const; auto; intros; apply HM).
  apply Rmin_case; lra.
Qed.

Lemma has_beta_intro n (M : learner) beta : (0 < n)%nat -> (forall zs z, 0 <= M zs z <= 1) ->
  (forall zs j x z, length zs = n -> (j < n)%nat -> Rabs (M zs z - M (replace j x zs) z) <= beta) -> has_beta n M beta.
Proof.
  intros Hn HM H. assert (Hstable : forall N, replacement_stable N n M beta) by (intros N zs j x z []; auto).
  split; auto. apply (certificate n M); auto.
  - now replace (2 * (beta / 2)) with beta by lra.
  - intros. apply Rabs_le_iff. lra.
Qed.

Lemma linear_range T w zs z : 0 <= linear T w zs z <= 1.
Proof. apply (loss_is_lipschitz T z _ 0). Qed.

Lemma has_gamma_intro T n kappa w c : (0 < n)%nat -> rows_within T kappa ->
  (forall zs j, length zs = n -> (j < n)%nat -> distance (w zs) (w (without j zs)) <= c) ->
  has_gamma n (linear T w) (lipschitz T * kappa * c).
Proof.
  intros Hn HT H.
  assert (Hremoval : forall zs j z, length zs = n -> (j < n)%nat ->
    Rabs (linear T w zs z - linear T w (without j zs) z) <= lipschitz T * kappa * c) by (intros; apply loss_close; auto).
  split; [intros N zs j z []; auto|]. apply has_beta_intro; auto using linear_range. intros zs j x z Hl Hj.
  generalize (Hremoval zs j z Hl Hj) (Hremoval (replace j x zs) j z ltac:(now rewrite replace_length) Hj).
  rewrite without_replace, !Rabs_le_iff. lra.
Qed.

Theorem settings_tried : settings_tried_statement.
Proof.
  intros N n K fails pick delta Hpick H. assert (HK : 0 < INR K) by (apply INR_pos; specialize (Hpick nil); lia).
  apply sum_le in H. rewrite sum_const in H. replace (INR K * _) with delta in H by (field; lra).
  eapply Rle_trans, H. unfold Pr. rewrite <- (E_sum N n K (fun zs k => if fails k zs then 1 else 0)).
  apply E_le; intros zs _. set (f k := if fails k zs then 1 else 0).
  assert (Hrest : 0 <= sum K (fun k => if (k =? pick zs)%nat then 0 else f k)).
  { apply sum_nonneg; intros k _. unfold f. destruct (k =? _)%nat, (fails k zs); lra. }
  rewrite sum_update in Hrest by auto. fold (f (pick zs)). lra.
Qed.
