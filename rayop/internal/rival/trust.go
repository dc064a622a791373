package rival

import (
	"context"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/rayop/internal/ray"
)

// reviewInterval is how long an account's rights are taken to stay as they are.
const reviewInterval = time.Minute

// trust keeps a tenant from stopping rayop elsewhere with a label or a Lease.
type trust struct {
	// homes are the namespaces whose evidence is believed as it stands.
	homes []string
	// watched is empty if rayop watches every namespace.
	watched []string
	// may reports whether an account can do KubeRay's work in a namespace, or in all.
	may func(ctx context.Context, account types.NamespacedName, namespace string) bool
}

// confine narrows each operator to its own namespace and those where it has
// KubeRay's rights.
func (t trust) confine(ctx context.Context, found []Operator) []Operator {
	for i := range found {
		o := &found[i]
		if slices.Contains(t.homes, o.Account.Namespace) || t.may(ctx, o.Account, metav1.NamespaceAll) {
			continue
		}
		claimed := o.Namespaces
		if len(claimed) == 0 {
			claimed = t.watched
		}
		o.Namespaces = []string{o.Account.Namespace}
		for _, namespace := range claimed[:min(len(claimed), maxClaims)] {
			if namespace != o.Account.Namespace && t.may(ctx, o.Account, namespace) {
				o.Namespaces = append(o.Namespaces, namespace)
			}
		}
	}
	return found
}

// maxClaims bounds the reviews that one pod or Lease can cause.
const maxClaims = 1000

// reviewer asks the API server. A review that fails counts as a yes, since waiting
// is the smaller harm.
func reviewer(api client.Writer) func(context.Context, types.NamespacedName, string) bool {
	answers := cache.NewExpiring()
	return func(ctx context.Context, account types.NamespacedName, namespace string) bool {
		user := "system:serviceaccount:" + account.Namespace + ":" + account.Name
		key := [2]string{user, namespace}
		if allowed, known := answers.Get(key); known {
			return allowed.(bool)
		}
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:   user,
			Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + account.Namespace},
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: namespace, Verb: "update", Group: ray.Clusters.Group, Resource: ray.Clusters.Resource, Subresource: "status",
			},
		}}
		if api.Create(ctx, review) != nil {
			return true
		}
		answers.Set(key, review.Status.Allowed, reviewInterval)
		return review.Status.Allowed
	}
}
