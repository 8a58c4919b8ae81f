(** R^d and the space of the Gaussian kernel are inner-product spaces. *)
From Stabgen Require Export Sums.

Definition euclidean (d : nat) : space.
Proof.
  refine (Build_space (nat -> R) (fun _ => 0) (fun u w k => u k + w k) (fun a u k => a * u k)
    (fun u w => sum d (fun k => u k * w k)) _ _ _ _ _); intros; induction d; simpl; nra.
Defined.

(** * The space of a kernel holds the finite combinations of points *)

Fixpoint at_points (u : list (R * nat)) (f : nat -> R) := match u with nil => 0 | (c, a) :: rest => c * f a + at_points rest f end.
Definition form (kernel : nat -> nat -> R) u w := at_points u (fun a => at_points w (kernel a)).

Lemma at_points_ext u f g : (forall a, f a = g a) -> at_points u f = at_points u g.
Proof. intros H. induction u as [|[c a]]; simpl; congruence. Qed.

Lemma at_points_plus u f g : at_points u (fun a => f a + g a) = at_points u f + at_points u g.
Proof. induction u as [|[c a] u IH]; simpl; rewrite ?IH; ring. Qed.

Lemma at_points_scal u k f : at_points u (fun a => k * f a) = k * at_points u f.
Proof. induction u as [|[c a] u IH]; simpl; rewrite ?IH; ring. Qed.

Lemma at_points_limit u (f : nat -> nat -> R) g : (forall a, Un_cv (fun k => f k a) (g a)) ->
  Un_cv (fun k => at_points u (f k)) (at_points u g).
Proof.
  assert (Hconst : forall c, Un_cv (fun _ => c) c) by (intros c eps ?; exists O; intros; now rewrite R_dist_eq).
  intros H. induction u as [|[c a]]; simpl; auto. apply CV_plus; auto. now apply CV_mult.
Qed.

Definition reweighted (g : nat -> R) := map (fun '(c, a) => (c * g a, a)).

Lemma at_points_reweighted g u f : at_points (reweighted g u) f = at_points u (fun a => g a * f a).
Proof. induction u as [|[c a] u IH]; simpl; rewrite ?IH; ring. Qed.

Definition positive_kernel kernel := forall u, 0 <= form kernel u u.

Lemma kernel_space kernel : (forall a b, kernel a b = kernel b a) -> positive_kernel kernel ->
  exists (V : space) (rows : nat -> V), has_kernel rows kernel.
Proof.
  intros Hsym Hpositive.
  unshelve eexists (Build_space _ nil (@app _) (fun a => reweighted (fun _ => a)) (form kernel) _ Hpositive _ _ _); unfold form.
  - intros u w. induction u as [|[c a] u IH]; simpl.
    + induction w as [|[c a] w IH]; simpl; rewrite <- ?IH; ring.
    + now rewrite at_points_plus, at_points_scal, IH, (at_points_ext w _ _ (Hsym a)).
  - easy.
  - intros u w t. induction u as [|[c a] u IH]; simpl; rewrite ?IH; ring.
  - intros a u w. now rewrite at_points_reweighted, at_points_scal.
  - exists (fun a => (1, a) :: nil). intros a b. simpl. ring.
Qed.

(** * The Gaussian kernel is positive, because every term of its power series is *)

Lemma positive_ext k k' : positive_kernel k -> (forall a b, k a b = k' a b) -> positive_kernel k'.
Proof. intros Hk H u. eapply Rle_trans; [apply (Hk u)|]. right. apply at_points_ext; intros. now apply at_points_ext. Qed.

Lemma positive_const c : 0 <= c -> positive_kernel (fun _ _ => c).
Proof.
  intros Hc u. unfold form. assert (H : forall c, at_points u (fun _ => c) = c * at_points u (fun _ => 1)).
  { intros. rewrite <- at_points_scal. apply at_points_ext; intros; ring. }
  rewrite H, (H c), Rmult_assoc. apply Rmult_le_pos; nra.
Qed.

Lemma positive_plus k k' : positive_kernel k -> positive_kernel k' -> positive_kernel (fun a b => k a b + k' a b).
Proof.
  intros H H' u. unfold form. rewrite (at_points_ext _ _ _ (fun a => at_points_plus u _ _)), at_points_plus.
  apply Rplus_le_le_0_compat; [apply H | apply H'].
Qed.

Lemma positive_reweighted g k : positive_kernel k -> positive_kernel (fun a b => g a * (g b * k a b)).
Proof.
  intros H u. eapply Rle_trans; [apply (H (reweighted g u))|]. right. unfold form. rewrite at_points_reweighted.
  apply at_points_ext; intros. now rewrite at_points_reweighted, at_points_scal.
Qed.

Lemma positive_times_linear d x k : positive_kernel k -> positive_kernel (fun a b => linear_kernel d x a b * k a b).
Proof.
  intros H. unfold linear_kernel. induction d as [|d IH]; eapply positive_ext.
  - apply (positive_const 0), Rle_refl.
  - intros. simpl. ring.
  - apply (positive_plus _ _ IH (positive_reweighted (fun a => x a d) _ H)).
  - intros. simpl. ring.
Qed.

Lemma positive_exp d x : positive_kernel (fun a b => exp (linear_kernel d x a b)).
Proof.
  set (term a b i := / INR (fact i) * linear_kernel d x a b ^ i).
  assert (Hpower : forall c i, 0 <= c -> positive_kernel (fun a b => c * linear_kernel d x a b ^ i)).
  { intros c i Hc. induction i as [|i IH]; [apply (positive_const (c * 1)); lra|].
    apply (positive_ext _ _ (positive_times_linear d x _ IH)). intros. simpl. ring. }
  assert (Hterm : forall i, positive_kernel (fun a b => term a b i)) by (intros; apply Hpower, Rlt_le, Rinv_0_lt_compat, INR_fact_lt_0).
  intros u. apply (@Rle_cv_lim (fun _ => 0) (fun k => form (fun a b => sum_f_R0 (term a b) k) u u)).
  - intros k. revert u. induction k; [apply Hterm | now apply positive_plus].
  - intros eps ?. exists O. intros. now rewrite R_dist_eq.
  - apply at_points_limit; intros a. apply at_points_limit; intros b. unfold exp. now destruct exist_exp.
Qed.

Theorem spaces_exist : spaces_exist_statement.
Proof.
  intros d x h Hh. split; [now exists (euclidean d), x|]. apply kernel_space.
  - intros a b. unfold gaussian_kernel. do 3 f_equal. apply sum_ext; intros; ring.
  - set (k := linear_kernel d (fun a i => x a i / h)).
    apply (positive_ext _ _ (positive_reweighted (fun a => exp (- k a a / 2)) _ (positive_exp d (fun a i => x a i / h)))).
    intros a b. rewrite <- !exp_plus. unfold gaussian_kernel, k, linear_kernel. f_equal. clear k.
    induction d as [|d IH]; cbn [sum]; [lra|]. apply Rminus_diag_eq in IH. apply Rminus_diag_uniq. rewrite <- IH. field. lra.
Qed.
