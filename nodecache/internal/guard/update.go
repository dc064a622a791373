package guard

import (
	"bytes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/nodewell-io/nodewell/nodecache/internal/encode"
	"github.com/nodewell-io/nodewell/nodecache/internal/store"
)

// IsPartialCopy reports whether the body of an update, in protobuf, JSON or YAML, is a
// Node that a mirror served. One that it cannot read is still refused by the API server.
func IsPartialCopy(body []byte) bool {
	var node metav1.PartialObjectMetadata
	if object, err := encode.Unwrap(body); err == nil {
		return node.Unmarshal(object) == nil && node.GenerateName == store.PartialCopy
	}
	const peek = 64
	return yaml.NewYAMLOrJSONDecoder(bytes.NewReader(body), peek).Decode(&node) == nil && node.GenerateName == store.PartialCopy
}
