package output

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"
)

type message struct{ Text string }

func (m message) Print(p *Page) {
	p.Row(m.Text, "next")
	p.Linef("%s", m.Text)
}

func FuzzNoTextSteersTheTerminal(f *testing.F) {
	for _, seed := range []string{"plain", "\x1b]0;title\a", "\u009b2J", "\x9b2J\xff", "a\rb\nc\td\f\v\b\x7f", "\u202egnp", "😀\ufeff\uffff\u2028"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []Format{Text, JSON, YAML} {
			var out, complaints strings.Builder
			require.NoError(t, format.Write(&out, message{text}))
			_, err := Escaping(&complaints).Write([]byte(text))
			require.NoError(t, err)
			all := out.String() + complaints.String()
			require.True(t, utf8.ValidString(all))
			require.False(t, strings.ContainsFunc(all, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }), "%q", all)
			if format == Text {
				require.Equal(t, 2, strings.Count(out.String(), "\n"), "text cannot forge a row")
				require.NotContains(t, out.String(), "\u202e")
			} else if utf8.ValidString(text) {
				var read message
				require.NoError(t, yaml.Unmarshal([]byte(out.String()), &read))
				require.Equal(t, text, read.Text)
			}
		}
	})
}

func TestAWordStaysOneWord(t *testing.T) {
	assert.Equal(t, "rayjob/a.b-1", Word("rayjob/a.b-1"))
	assert.Equal(t, `'a; echo '\''$(b)'`, Word("a; echo '$(b)"))
}

func TestAmount(t *testing.T) {
	for given, want := range map[string]string{
		"cpu=250m": "0.25", "cpu=1m": "0.001", "cpu=0": "0", "cpu=100": "100", "cpu=1275400m": "1275.4", "nvidia.com/gpu=80k": "80000",
		"memory=1536Mi": "1.5Gi", "memory=1000": "1000", "memory=20000Ti": "19.5Pi", "hugepages-2Mi=10Mi": "10Mi",
	} {
		name, amount, _ := strings.Cut(given, "=")
		assert.Equal(t, want, Amount(name, resource.MustParse(amount)), given)
	}
}
