package textfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// EachDocument visits, as JSON, each document of a YAML or JSON file that is not empty.
// An error says which document it is about.
func EachDocument(r io.Reader, visit func(document []byte) error) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(Decode(data))))
	for n := 1; ; n++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			// With no regard to the target's type, so that an unquoted 0300 is refused and not read as "192".
			document, err = yaml.YAMLToJSONStrict(document)
		}
		if err == nil && string(document) != "null" {
			err = visit(document)
		}
		if err != nil {
			return fmt.Errorf("document %d: %w", n, err)
		}
	}
}
