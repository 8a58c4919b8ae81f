(** Norms and distances in an inner-product space, and sums over a training set. *)
From Stabgen Require Export Stability.

Lemma le_of_squares a b : 0 <= b -> a * a <= b * b -> a <= b.
Proof. nra. Qed.

(* Letting t fall to 0. *)
Lemma le_in_the_limit a b c limit : 0 < limit -> (forall t, 0 < t <= limit -> a <= b + t * c) -> a <= b.
Proof.
  intros Hlimit H. destruct (Rle_dec c 0); [specialize (H limit); nra|].
  apply le_epsilon; intros eps Heps. assert (0 < eps / c) by (apply Rdiv_lt_0_compat; lra).
  replace eps with (eps / c * c) by (field; lra).
  generalize (H (Rmin limit (eps / c))). unfold Rmin. destruct Rle_dec; nra.
Qed.

Section Space.
Context {V : space}.
Implicit Types u w t : V.

Lemma dot_zero_r u : dot u zero = 0.
Proof. now rewrite dot_sym, dot_zero. Qed.

Lemma dot_add_r u w t : dot t (add u w) = dot t u + dot t w.
Proof. now rewrite !(dot_sym _ t), dot_add. Qed.

Lemma dot_scale_r a u w : dot w (scale a u) = a * dot w u.
Proof. now rewrite !(dot_sym _ w), dot_scale. Qed.

Definition sub u w := add u (scale (-1) w).

Lemma dot_sub u w t : dot (sub u w) t = dot u t - dot w t.
Proof. unfold sub. rewrite dot_add, dot_scale. lra. Qed.

Lemma dot_sub_r u w t : dot t (sub u w) = dot t u - dot t w.
Proof. now rewrite !(dot_sym _ t), dot_sub. Qed.

Lemma norm_nonneg u : 0 <= norm u.
Proof. apply sqrt_pos. Qed.

Lemma norm_square u : norm u * norm u = dot u u.
Proof. apply sqrt_sqrt, dot_nonneg. Qed.

Lemma dot_square_le u w : dot u w * dot u w <= dot u u * dot w w.
Proof.
  assert (H : forall a b, 0 <= a * a * dot u u + 2 * a * b * dot u w + b * b * dot w w).
  { intros a b. generalize (dot_nonneg _ (add (scale a u) (scale b w))).
    rewrite !dot_add, !dot_add_r, !dot_scale, !dot_scale_r, (dot_sym _ w u). lra. }
  destruct (dot_nonneg _ u) as [Hu|Hu]; [generalize (H (- dot u w) (dot u u)); nra|].
  generalize (H (- dot u w * (1 + dot w w)) (dot u w * dot u w)) (H (- (1 + dot w w)) (dot u w)) (dot_nonneg _ w).
  rewrite <- Hu. intros _. generalize (Rle_0_sqr (dot u w)). unfold Rsqr. nra.
Qed.

Lemma dot_le u w : Rabs (dot u w) <= norm u * norm w.
Proof.
  rewrite <- sqrt_Rsqr_abs. unfold norm. rewrite <- sqrt_mult by apply dot_nonneg. apply sqrt_le_1_alt, dot_square_le.
Qed.

Lemma dot_le_limit u w kappa : norm w <= kappa -> Rabs (dot u w) <= kappa * norm u.
Proof. generalize (dot_le u w) (norm_nonneg u). nra. Qed.

(* A norm is bounded by bounding the inner product with every vector. *)
Lemma norm_le u c : 0 <= c -> (forall t, dot u t <= c * norm t) -> norm u <= c.
Proof. intros Hc H. generalize (H u) (norm_square u) (norm_nonneg u). nra. Qed.

Lemma distance_nonneg u w : 0 <= distance u w.
Proof. apply norm_nonneg. Qed.

Lemma distance_square u w : distance u w * distance u w = dot u u - 2 * dot u w + dot w w.
Proof. unfold distance. fold (sub u w). rewrite norm_square, dot_sub, !dot_sub_r, (dot_sym _ w u). lra. Qed.

Lemma distance_sym u w : distance u w = distance w u.
Proof. apply Rsqr_inj; try apply distance_nonneg. unfold Rsqr. rewrite !distance_square, (dot_sym _ w u). lra. Qed.

Lemma distance_self u : distance u u = 0.
Proof. generalize (distance_square u u). nra. Qed.

Lemma dot_close u w t : - (distance u w * norm t) <= dot u t - dot w t <= distance u w * norm t.
Proof. rewrite <- dot_sub. apply Rabs_le_iff, dot_le. Qed.

Lemma distance_le u w c : 0 <= c -> (forall t, dot u t - dot w t <= c * norm t) -> distance u w <= c.
Proof. intros Hc H. apply norm_le; auto. intros t. fold (sub u w). now rewrite dot_sub. Qed.

Lemma distance_triangle u t w : distance u w <= distance u t + distance t w.
Proof.
  apply distance_le; [generalize (distance_nonneg u t) (distance_nonneg t w); lra|].
  intros x. generalize (dot_close u t x) (dot_close t w x). lra.
Qed.

End Space.

Ltac expand := repeat rewrite ?dot_sub, ?dot_sub_r, ?dot_add, ?dot_add_r, ?dot_scale, ?dot_scale_r, ?dot_zero, ?dot_zero_r.

(** * Sums over a training set *)

Lemma total_le zs f g : (forall z, f z <= g z) -> total zs f <= total zs g.
Proof. intros H. induction zs as [|z]; simpl; [|specialize (H z)]; lra. Qed.

Lemma total_ext zs f g : (forall z, f z = g z) -> total zs f = total zs g.
Proof. intros H. induction zs; simpl; congruence. Qed.

Lemma total_const zs c : total zs (fun _ => c) = INR (length zs) * c.
Proof. induction zs; cbn [total length]; [simpl | rewrite S_INR]; lra. Qed.

Lemma total_plus zs f g : total zs (fun z => f z + g z) = total zs f + total zs g.
Proof. induction zs; simpl; lra. Qed.

Lemma total_minus zs f g : total zs (fun z => f z - g z) = total zs f - total zs g.
Proof. induction zs; simpl; lra. Qed.

Lemma total_scal zs c f : total zs (fun z => c * f z) = c * total zs f.
Proof. induction zs; simpl; lra. Qed.

Lemma total_le_const zs f c : (forall z, f z <= c) -> total zs f <= INR (length zs) * c.
Proof. rewrite <- total_const. apply total_le. Qed.

Lemma total_nonneg zs f : (forall z, 0 <= f z) -> 0 <= total zs f.
Proof. intros H%(total_le zs). rewrite total_const in H. lra. Qed.

Lemma total_sum zs f : total zs f = sum (length zs) (fun j => f (example j zs)).
Proof. induction zs; auto. cbn [length total]. now rewrite sum_shift, IHzs. Qed.

Lemma total_without j zs f : (j < length zs)%nat -> total zs f = f (example j zs) + total (without j zs) f.
Proof.
  unfold example, without. revert j; induction zs as [|z zs IH]; intros [|j] Hj; simpl in *; try lia; auto.
  rewrite (IH j) by lia. lra.
Qed.

Lemma length_without j zs : (j < length zs)%nat -> INR (length (without j zs)) = INR (length zs) - 1.
Proof. intros H%(total_without _ _ (fun _ => 1)). rewrite !total_const in H. lra. Qed.

Lemma total_square_le zs f : total zs f * total zs f <= INR (length zs) * total zs (fun z => f z * f z).
Proof.
  destruct (pos_INR (length zs)) as [Hn|Hn]; [|apply (INR_eq 0), eq_sym, length_zero_iff_nil in Hn as ->; simpl; lra].
  set (n := INR (length zs)) in *. set (t := total zs f).
  assert (H : total zs (fun z => 2 * n * t * f z) <= total zs (fun z => n * n * (f z * f z) + t * t)).
  { apply total_le; intros z. generalize (pow2_ge_0 (n * f z - t)). lra. }
  rewrite total_plus, total_const, 2 total_scal in H. fold n t in H. nra.
Qed.

(** * Tasks *)

Lemma lipschitz_nonneg l c : unit_lipschitz l c -> 0 <= c.
Proof. intros H. destruct (H 1 0) as [_ Hl]. rewrite Rminus_0_r, Rabs_R1 in Hl. generalize (Rabs_pos (l 1 - l 0)). lra. Qed.

Lemma task_lipschitz_nonneg T : 0 <= lipschitz T.
Proof. apply (lipschitz_nonneg _ _ (loss_is_lipschitz T O)). Qed.

Lemma score_le T kappa w z : rows_within T kappa -> Rabs (score T w z) <= kappa * norm w.
Proof. intros [_ H]. apply dot_le_limit, H. Qed.

Lemma score_close T kappa u w z : rows_within T kappa -> Rabs (score T u z - score T w z) <= kappa * distance u w.
Proof. unfold score. rewrite <- dot_sub. apply score_le. Qed.

Lemma loss_close T kappa u w z c : rows_within T kappa -> distance u w <= c ->
  Rabs (loss T z (score T u z) - loss T z (score T w z)) <= lipschitz T * kappa * c.
Proof.
  intros HT H. eapply Rle_trans; [apply loss_is_lipschitz|]. rewrite Rmult_assoc.
  apply Rmult_le_compat_l; [apply task_lipschitz_nonneg|]. generalize (score_close T kappa u w z HT) (proj1 HT). nra.
Qed.
