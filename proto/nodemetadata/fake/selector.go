package fake

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// firstTerm matches one term of a Kubernetes label selector, and the comma after it.
// Kubernetes' own parser would bring every user of this module its dependencies.
var firstTerm = regexp.MustCompile(`^\s*(!?)\s*([\w./-]+)(?:\s*(==?|!=|<|>)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w\s.,-]*)\))?\s*(,|$)`)

type selector []term

type term struct {
	key, operator string
	values        []string
}

func parseSelector(text string) (terms selector, err error) {
	for more := strings.TrimSpace(text) != ""; more; {
		m := firstTerm.FindStringSubmatch(text)
		if m == nil || (m[1] != "" && m[3]+m[5] != "") {
			return nil, fmt.Errorf("%q does not start with a term", text)
		}
		t := term{key: m[2], operator: m[1] + m[3] + m[5]}
		for value := range strings.SplitSeq(m[4]+m[6], ",") {
			t.values = append(t.values, strings.TrimSpace(value))
		}
		terms, text, more = append(terms, t), text[len(m[0]):], m[7] != ""
	}
	return terms, nil
}

func (s selector) matches(labels map[string]string) bool {
	return !slices.ContainsFunc(s, func(t term) bool { return !t.matches(labels) })
}

func (t term) matches(labels map[string]string) bool {
	value, found := labels[t.key]
	switch t.operator {
	case "":
		return found
	case "!":
		return !found
	case "!=", "notin":
		return !found || !slices.Contains(t.values, value)
	case "<":
		return isLess(value, t.values[0])
	case ">":
		return isLess(t.values[0], value)
	default:
		return found && slices.Contains(t.values, value)
	}
}

func isLess(a, b string) bool {
	x, errA := strconv.ParseInt(a, 10, 64)
	y, errB := strconv.ParseInt(b, 10, 64)
	return errA == nil && errB == nil && x < y
}
