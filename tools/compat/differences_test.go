//go:build peer

package compat

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A difference is one that rayop makes on purpose.
type difference struct {
	// mention is a term that the manual must use.
	mention string
	// path is a regular expression for the fields.
	path string
	// covers reports whether two values differ in this way alone. An absent field is empty.
	covers func(kubeRay, rayop string) bool
}

var deliberate = []difference{
	{"ray.io/kuberay-version", `\.annotations\.ray\.io/kuberay-version$`, bothSet},
	{"RAY_USAGE_STATS_EXTRA_TAGS", `\[RAY_USAGE_STATS_EXTRA_TAGS\]\.value$`, bothSet},
	{"ray.io/upgrade-strategy-recreate-hash", `\.annotations\.ray\.io/upgrade-strategy-recreate-hash$`, bothSet},
	{"spaces", `\.containers\[0\]\.(args\[0\]|env\[KUBERAY_GEN_RAY_START_CMD\]\.value)$`, sameWords},
	{"RAY_AUTH_MODE", `\.env\[RAY_AUTH_MODE\]\.`, added},
	{"wait-gcs-ready", `\.initContainers\[\d+\]\.args\[0\]$`, checkSameAddress},
	{"nodewell.io/digest", `\.annotations\.nodewell\.io/digest$`, added},
	{"resourceNames", `^roles/.*\.resourceNames\[0\]$`, added},
	{"app.kubernetes.io/created-by", `^(secrets|persistentvolumeclaims)/.*\.labels\.app\.kubernetes\.io/(name|created-by)$`, added},
	{"headless", `^services/.*-headless\.metadata\.labels\.ray\.io/cluster$`, added},
	{"message", `^status\.conditions\[\w+\]\.message$`, bothSet},
}

func added(kubeRay, _ string) bool       { return kubeRay == "" }
func bothSet(kubeRay, rayop string) bool { return kubeRay != "" && rayop != "" }

func sameWords(kubeRay, rayop string) bool {
	return slices.Equal(words(kubeRay), words(rayop))
}

func words(quoted string) []string {
	return strings.Fields(strings.TrimPrefix(strings.TrimSuffix(quoted, `"`), `"`))
}

var healthCheck = regexp.MustCompile(`ray health-check --address (\S+:\d+)`)

func checkSameAddress(kubeRay, rayop string) bool {
	address := healthCheck.FindStringSubmatch(kubeRay)
	return address != nil && strings.Contains(rayop, "ray health-check") && strings.Contains(rayop, address[1])
}

func TestManualListsEachDifference(t *testing.T) {
	manual, err := os.ReadFile("../../docs/from-kuberay.md")
	require.NoError(t, err)
	for _, d := range deliberate {
		if !strings.Contains(string(manual), d.mention) {
			t.Errorf("the manual does not mention %s", d.mention)
		}
	}
}

func unexplained(kubeRay, rayop fields) (lines []string) {
	both := maps.Clone(kubeRay)
	maps.Copy(both, rayop)
	for _, path := range slices.Sorted(maps.Keys(both)) {
		theirs, ours := kubeRay[path], rayop[path]
		explains := func(d difference) bool { return regexp.MustCompile(d.path).MatchString(path) && d.covers(theirs, ours) }
		if theirs != ours && !slices.ContainsFunc(deliberate, explains) {
			lines = append(lines, fmt.Sprintf("%s\n\tKubeRay: %s\n\trayop:   %s", path, theirs, ours))
		}
	}
	return lines
}
