package fake_test

import (
	"context"
	"fmt"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/fake"
	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

func Example() {
	server := fake.New(
		&nodemetadatav1.Node{Name: "a", Labels: map[string]string{"pool": "gpu"}},
		&nodemetadatav1.Node{Name: "b", Labels: map[string]string{"pool": "cpu"}},
	)
	defer server.Close()

	for node, err := range server.Client().List(context.Background(), &nodemetadatav1.ListNodesRequest{LabelSelector: "pool=gpu"}) {
		fmt.Println(node.GetName(), err)
	}
	// Output: a <nil>
}
