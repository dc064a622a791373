package strip

import (
	"bytes"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const ownDomain = "nodewell.io"

// Allowlist says which annotations to keep. Those under nodewell.io and its
// subdomains always are, as Nodewell's own components rely on them.
type Allowlist struct {
	keys    map[string]bool
	domains map[string]bool
}

// ParseAllowlist reads entries that are each a key or "<prefix>/*".
func ParseAllowlist(entries []string) (Allowlist, error) {
	a := Allowlist{keys: map[string]bool{}, domains: map[string]bool{}}
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		set, check := a.keys, validation.IsQualifiedName
		name, wildcard := strings.CutSuffix(entry, "/*")
		if wildcard {
			set, check = a.domains, validation.IsDNS1123Subdomain
		}
		// Kubernetes, too, checks annotation keys in lower case.
		if problems := check(strings.ToLower(name)); len(problems) > 0 {
			return Allowlist{}, fmt.Errorf("%q is neither an annotation key nor <prefix>/*: %s", entry, problems[0])
		}
		set[name] = true
	}
	return a, nil
}

func (a Allowlist) allows(key []byte) bool {
	if a.keys[string(key)] {
		return true
	}
	domain, _, prefixed := bytes.Cut(key, []byte("/"))
	return prefixed && (a.domains[string(domain)] || string(domain) == ownDomain || bytes.HasSuffix(domain, []byte("."+ownDomain)))
}
