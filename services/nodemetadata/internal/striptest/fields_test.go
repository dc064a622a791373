package striptest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/strip"
)

// dropped is every part of corev1.Node that the full record lacks. When Kubernetes adds a
// field, the test below fails until it is either kept or listed here.
var dropped = []string{
	"TypeMeta", "ObjectMeta.GenerateName", "ObjectMeta.Namespace", "ObjectMeta.SelfLink", "ObjectMeta.Generation",
	"ObjectMeta.DeletionGracePeriodSeconds", "ObjectMeta.ManagedFields",
	"ObjectMeta.ResourceVersion", // It is beside the record.
	"Spec.PodCIDR",               // The API server repeats it in PodCIDRs.
	"Spec.ConfigSource", "Spec.DoNotUseExternalID", "Spec.PodPreemptionPolicy",
	"Status.Phase", "Status.Images", "Status.VolumesInUse", "Status.VolumesAttached", "Status.Config", "Status.RuntimeHandlers",
	"Status.Conditions.LastHeartbeatTime", "Status.Conditions.Message", "Status.NodeInfo.Swap", "Status.NodeInfo.RunningInUserNamespace",
}

// filler gives each value in a Node content of its own.
type filler struct {
	paths []string
	// skip is the index in paths of a value to leave empty.
	skip int
}

func filled(skip int) (*corev1.Node, []string) {
	node, f := &corev1.Node{}, filler{skip: skip}
	f.fill(reflect.ValueOf(node).Elem(), "")
	return node, f.paths
}

func (f *filler) fill(v reflect.Value, path string) {
	if content := leaf(v.Type(), int64(1000-len(f.paths))); content.IsValid() { // Falling, so that no list is sorted.
		if len(f.paths) != f.skip {
			v.Set(content.Convert(v.Type()))
		}
		f.paths = append(f.paths, strings.TrimPrefix(path, "."))
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem(), path)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(v.Index(0), path)
		f.fill(v.Index(1), path)
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key, path)
		f.fill(value, path)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for field, value := range v.Fields() {
			f.fill(value, path+"."+field.Name)
		}
	default:
		panic(fmt.Sprint("cannot fill ", path))
	}
}

func leaf(of reflect.Type, n int64) reflect.Value {
	switch {
	case of == reflect.TypeFor[metav1.Time]():
		return reflect.ValueOf(metav1.Unix(n, 0))
	case of == reflect.TypeFor[resource.Quantity]():
		return reflect.ValueOf(*resource.NewQuantity(n, resource.DecimalSI))
	case of == reflect.TypeFor[metav1.FieldsV1]():
		return reflect.ValueOf(*metav1.NewFieldsV1("{}"))
	case of.Kind() == reflect.String:
		return reflect.ValueOf(fmt.Sprint("text-", n))
	case of.Kind() == reflect.Bool:
		return reflect.ValueOf(true)
	case reflect.Zero(of).CanInt():
		return reflect.ValueOf(n)
	}
	return reflect.Value{}
}

func TestEveryFieldOfANodeIsKeptOrKnownToBeDropped(t *testing.T) {
	full := strip.Keep{Full: true}
	node, paths := filled(-1)
	whole := check(t, strip.New(full), full, node)
	schema := whole.ProtoReflect().Descriptor().Fields()
	for i := range schema.Len() {
		assert.Equal(t, schema.Get(i).Name() != "resource_version", whole.ProtoReflect().Has(schema.Get(i)), schema.Get(i).Name())
	}
	check(t, strip.New(strip.Keep{}), strip.Keep{}, node)

	require.Greater(t, len(paths), 100)
	for i, path := range paths {
		if path == "ObjectMeta.Name" {
			continue
		}
		without, _ := filled(i)
		isDropped := slices.ContainsFunc(dropped, func(prefix string) bool { return path == prefix || strings.HasPrefix(path, prefix+".") })
		assert.Equal(t, isDropped, text(whole) == text(check(t, strip.New(full), full, without)), path)
	}
}
