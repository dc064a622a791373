package preflight

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestYAMLThatKubeRayReadsOtherwiseIsNoted(t *testing.T) {
	for text, notes := range map[string]int{"lr: 1e-4": 1, "y: 2": 1, "at: 12:30": 1, "{b: 1.0, a: 1.0e-5, c: yes}": 0, "a: [": 0, "": 0} {
		var c checker
		c.noteYAML(&unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"serveConfigV2": text}}})
		assert.Len(t, c.Notes, notes, text)
	}
}
