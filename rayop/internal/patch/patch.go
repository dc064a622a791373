// Package patch makes the merge patches by which rayop writes to Ray's objects. They
// leave alone the fields that rayop does not know.
package patch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Target stands for a Ray object in a write, whose answer then has only metadata to decode.
func Target(kind string, key types.NamespacedName) *metav1.PartialObjectMetadata {
	target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	target.SetGroupVersionKind(rayv1.GroupVersion.WithKind(kind))
	return target
}

// Metadata patches an object's metadata.
func Metadata(fields map[string]any) client.Patch {
	patch, _ := json.Marshal(map[string]any{"metadata": fields}) // Callers pass strings and API types, which always encode.
	return client.RawPatch(types.MergePatchType, patch)
}

// Status turns one status into another, and is nil if they are the same. A nil before
// stands for no status. The patch holds for one resource version only, which keeps a
// status computed from an old spec off a new one.
func Status(resourceVersion string, before, after any) (client.Patch, error) {
	from, errFrom := json.Marshal(before)
	diff, err := json.Marshal(after)
	if err = errors.Join(errFrom, err); err == nil && bytes.Equal(from, diff) {
		return nil, nil
	}
	if err == nil && before != nil {
		diff, err = jsonpatch.CreateMergePatch(from, diff)
	}
	if err != nil {
		return nil, fmt.Errorf("encoding the status: %w", err)
	}
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":%s}`, resourceVersion, diff)), nil
}
