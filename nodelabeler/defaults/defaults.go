// Package defaults holds the rules that nodelabeler installs by itself. Helm cannot
// create an object in the same step as its CRD.
package defaults

import (
	"embed"
	"fmt"

	"sigs.k8s.io/yaml"

	"github.com/nodewell-io/nodewell/nodelabeler/api/v1alpha1"
)

//go:embed *.yaml
var files embed.FS

// Rules returns the default rules with those names.
func Rules(names ...string) ([]v1alpha1.NodeLabelRule, error) {
	rules := make([]v1alpha1.NodeLabelRule, len(names))
	for i, name := range names {
		text, err := files.ReadFile(name + ".yaml")
		if err != nil {
			return nil, fmt.Errorf("%q is neither topology nor hardware", name)
		}
		if err := yaml.UnmarshalStrict(text, &rules[i]); err != nil {
			return nil, fmt.Errorf("reading the rule %s: %w", name, err)
		}
	}
	return rules, nil
}
