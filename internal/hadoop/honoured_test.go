package hadoop

import (
	"os"
	"strings"
	"testing"
)

func TestEveryHonouredPropertyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/hadoop.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range honoured {
		if !strings.HasPrefix(name, "hrun.") && !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("docs/hadoop.md does not list %s", name)
		}
	}
}
