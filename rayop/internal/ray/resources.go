package ray

import (
	"regexp"
	"strings"
)

// ResourceTPU is the Kubernetes resource of a TPU chip.
const ResourceTPU = "google.com/tpu"

var migDevice = regexp.MustCompile(`^nvidia\.com/mig-\d+g\.\d+gb$`)

// IsGPU reports whether Ray counts the resource of that name as GPUs.
func IsGPU(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "gpu") || migDevice.MatchString(name)
}
