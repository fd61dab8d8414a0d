package hostlist

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func show(hosts []Host) string {
	var words []string
	for _, host := range hosts {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%s*%d", host.Destination, host.Slots), "*0"))
	}
	return strings.Join(words, " ")
}

func readFile(t *testing.T, text string) ([]Host, error) {
	path := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(nil, path)
}

func TestLists(t *testing.T) {
	for list, want := range map[string]string{
		"a, b.example ,":               "a b.example",
		"me@a:2222,me@ad.org@b":        "me@a:2222 me@ad.org@b",
		"n[1-3]":                       "n1 n2 n3",
		"n[08-10,007]":                 "n08 n09 n10 n007",
		"n[9-10]":                      "n9 n10",
		"r[1-2]n[1,3].lab":             "r1n1.lab r1n3.lab r2n1.lab r2n3.lab",
		"10.0.0.[1-2]:22":              "10.0.0.1:22 10.0.0.2:22",
		"::1,[::2],me@[fe80::1%e0]:22": "::1 ::2 me@[fe80::1%e0]:22",
		"4/a,b slots=2,c[1-2] 3":       "a*4 b*2 c1*3 c2*3",
		"a,b,a,2/a,me@a":               "a*4 b me@a",
	} {
		for _, lists := range [][]string{{list}, strings.Split(list, ",")} {
			if hosts, err := Read(lists, ""); err != nil || show(hosts) != want {
				t.Errorf("Read(%q) = %s, %v; want %s", lists, show(hosts), err, want)
			}
		}
	}
}

func TestBadListsNameTheCause(t *testing.T) {
	for list, want := range map[string]string{
		" , ":                      "names no host",
		"-oProxyCommand=x":         "not a host name",
		"a;b":                      "not a host name",
		"$(id)":                    "not a host name",
		"a\x1b[2J":                 `\x1b`,
		"fe80::1%$(id)":            "not a host name",
		"-l@a":                     "not a user name",
		"@a":                       "not a user name",
		"a:0":                      "not a port",
		"a:65536":                  "not a port",
		"a:":                       "not a port",
		"a,4":                      "slots=4",
		"a b":                      "commas or lines",
		"a slots=0":                "from 1 to",
		"2/a slots=2":              "cannot read",
		"a 2 3":                    "cannot read",
		"n[3-1]":                   "rising range",
		"n[]":                      "rising range",
		"n[a-c]":                   "rising range",
		"n[1-3":                    "not a host name",
		"n[1-10001]":               "more than 10000 hosts",
		"n[0-9223372036854775807]": "more than 10000 hosts",
		"n[1-999][1-999][1-999]":   "more than 10000 hosts",
		"a[1-6000],b[1-6000]":      "more than 10000 hosts",
	} {
		if _, err := Read([]string{list}, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Read(%q) = %v, want %q in the error", list, err, want)
		}
	}
}

func TestTheLimitItselfIsAllowed(t *testing.T) {
	if hosts, err := Read([]string{"r[1-100]n[1-100]"}, ""); err != nil || len(hosts) != maxHosts {
		t.Errorf("got %d hosts, %v", len(hosts), err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "# the lab\na slots=2 # café\n\nb[1-2]\n"
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":             "\ufeff" + clean,
		"no last newline": strings.TrimSpace(clean),
		"tabs":            strings.ReplaceAll(clean, " ", "\t"),
		"no-break spaces": strings.ReplaceAll(clean, " ", "\u00a0"),
		"Latin-1 comment": strings.ReplaceAll(clean, "é", "\xe9"),
	} {
		if hosts, err := readFile(t, text); err != nil || show(hosts) != "a*2 b1 b2" {
			t.Errorf("%s: got %s, %v", name, show(hosts), err)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"a\r\n\r\nb c\r\n", "line 3"},
		{"# nothing\n", "names no host"},
		{"\xff\xfea\x00\n\x00", "UTF-8"},
		{strings.Repeat("a\n", maxFileSize), "1 MiB"},
		{strings.Repeat("n[1-9999]\n", 50_000), "the limit"},
		{strings.Repeat("[1]", 100_000), "the limit"},
	} {
		if _, err := readFile(t, test.text); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.20q: got %v, want %q in the error", test.text, err, test.want)
		}
	}
}
