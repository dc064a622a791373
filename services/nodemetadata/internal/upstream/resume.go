package upstream

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

var (
	errRestored   = errors.New("the API server has gone back to an earlier version, as after a restore of etcd")
	errUnreadable = errors.New("an event cannot be read")
)

// mustList knows the failures that a resumed watch would not get past.
func mustList(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || errors.Is(err, errRestored) || errors.Is(err, errUnreadable)
}

// probe returns the API server's present version, from a consistent read of one Node.
//
// A watch alone cannot tell a quiet cluster from an API server that is cut off from
// etcd, or from one that has yet to reach our version again. All three send nothing.
func (f *Follower) probe(ctx context.Context) (string, error) {
	result := f.api.nodes().Param("limit", "1").Timeout(probeTimeout).Do(ctx)
	if err := result.Error(); err != nil {
		return "", err
	}
	body, _ := result.Raw()
	encoded, err := unwrap(body)
	if err != nil {
		return "", err
	}
	var list metav1.PartialObjectMetadataList
	if err := list.Unmarshal(encoded); err != nil {
		return "", fmt.Errorf("decoding a page: %w", err)
	}
	if !reached(list.ResourceVersion, f.version) {
		return "", fmt.Errorf("%w: %q, where we had %q", errRestored, list.ResourceVersion, f.version)
	}
	return list.ResourceVersion, nil
}

// advance notes a version that the store has reached, which may make it current again.
func (f *Follower) advance(version string) {
	f.version = version
	if f.catchUpTo != "" && reached(version, f.catchUpTo) {
		f.catchUpTo = ""
		f.store.MarkCurrent(version)
	}
}

// reached is false for versions that cannot be compared.
func reached(version, goal string) bool {
	order, err := resourceversion.CompareResourceVersion(version, goal)
	return err == nil && order >= 0
}
