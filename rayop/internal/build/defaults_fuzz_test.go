package build

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
)

func FuzzPodDefaults(f *testing.F) {
	f.Add("defaultPodLabels: &l {a: 0410}\ndefaultPodAnnotations: {<<: *l}\nheadSidecarContainers: [{name: a, image: b, resources: {limits: {cpu: '1e-9'}}}]")
	f.Fuzz(func(t *testing.T, text string) {
		var d PodDefaults
		if d.read(strings.NewReader(text)) == nil {
			_, err := labels.ValidatedSelectorFromSet(d.Labels)
			require.NoError(t, err)
		}
	})
}
