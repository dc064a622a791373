//go:build peer

package compat

import (
	"fmt"
	"regexp"
	"strings"
)

// fields maps the path of each leaf of some objects to its value.
type fields map[string]string

// unordered gives the key of each list whose order means nothing.
var unordered = map[string]string{"env": "name", "volumes": "name", "volumeMounts": "mountPath", "ports": "name", "conditions": "type"}

func (f fields) add(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		if len(value) == 0 {
			f[path] = "{}"
		}
		for key, child := range value {
			f.add(path+"."+key, child)
		}
	case []any:
		f.addList(path, value)
	default:
		f[path] = fmt.Sprintf("%#v", value)
	}
}

func (f fields) addList(path string, items []any) {
	list := path[strings.LastIndex(path, ".")+1:]
	var earlier []string
	for i, item := range items {
		object, _ := item.(map[string]any)
		key, ok := object[unordered[list]].(string)
		if !ok {
			key = fmt.Sprint(i)
		}
		f.add(path+"["+key+"]", item)
		// Order does matter to a variable that refers to another: $(NAME) sees only earlier ones.
		if value, ok := object["value"].(string); ok && list == "env" {
			for _, name := range earlier {
				if strings.Contains(value, "$("+name+")") {
					f[path+"["+key+"].sees."+name] = "true"
				}
			}
		}
		earlier = append(earlier, key)
	}
}

var (
	// bookkeeping is the API server's own, and says nothing about an operator's behaviour.
	bookkeeping = regexp.MustCompile(`\.metadata\.(managedFields|uid$|resourceVersion$|creationTimestamp$|generateName$)`)
	// Of these accidental values, only presence is compared.
	accidental = regexp.MustCompile(`^status\..*(Time|Times\.\w+|IP)$|^secrets/.*\.data\.|\.nodePort$`)
	// These end in five random characters.
	suffixed  = regexp.MustCompile(`^pods/[^.]*\.metadata\.name$|^status\.head\.podName$|worker-group-replica-name$`)
	clusterIP = regexp.MustCompile(`^"10\.96\.\d+\.\d+"$`)
	nodePort  = regexp.MustCompile(`^"3[0-2]\d{3}"$`)
)

// maskAccidents removes what would differ between two runs of one operator.
func (f fields) maskAccidents(clusterUID string) {
	for path, value := range f {
		switch {
		case bookkeeping.MatchString(path):
			delete(f, path)
		case accidental.MatchString(path), clusterIP.MatchString(value), strings.HasPrefix(path, "status.endpoints.") && nodePort.MatchString(value):
			f[path] = "<any>"
		case suffixed.MatchString(path):
			f[path] = value[:max(0, len(value)-6)] + `<random>"`
		default:
			f[path] = strings.ReplaceAll(value, clusterUID, "<cluster UID>")
		}
	}
}
