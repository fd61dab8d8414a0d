package format

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hrun/hrun/internal/job"
)

func planOf(t *testing.T, p job.Properties, files map[string]string) (Layout, error) {
	return Plan(&job.Spec{Properties: p, Inputs: []string{tree(t, files)}, Mappers: []job.Program{{Kind: job.Command}}})
}

func TestWhatEachMapReads(t *testing.T) {
	const fastq = "@a\nAC\n+\n@@\n@b\nGT\n+\n@@\n"
	for name, c := range map[string]struct {
		properties []string
		files      map[string]string
		want       []string
	}{
		"no split": {[]string{job.PropSplitSize, "2", job.PropNoSplit, "true"},
			map[string]string{"a": "1\n2\n3\n", "b": "4"}, []string{"1\n2\n3\n", "4\n"}},
		"records of four lines": {[]string{job.PropSplitSize, "2", job.PropRecordLines, "4"},
			map[string]string{"a": fastq}, []string{fastq[:11], fastq[11:]}},
		"records saved on Windows": {[]string{job.PropSplitSize, "2", job.PropRecordLines, "2"},
			map[string]string{"a": "\ufeff1\r\n2\r\n3\r\n4"}, []string{"1\n2\n", "3\n4\n"}},
		"packed records under a header": {[]string{job.PropMaps, "1", job.PropHeader, "true", job.PropRecordLines, "2"},
			map[string]string{"a": "h\n1\n2\n", "b": "h\n", "c": "h\n3\n4\n"}, []string{"h\n1\n2\n3\n4\n"}},
		"header": {[]string{job.PropSplitSize, "7", job.PropHeader, "true"},
			map[string]string{"a": "\ufeffh\r\n1\r\n2\r\n3\r\n"}, []string{"h\n1\n", "h\n2\n3\n", "h\n"}},
		"header and records": {[]string{job.PropSplitSize, "2", job.PropHeader, "true", job.PropRecordLines, "2"},
			map[string]string{"a": "h\n1\n2\n3\n4\n"}, []string{"h\n1\n2\n", "h\n3\n4\n"}},
		"header of a sweep": {[]string{job.PropInputFormat, "nline", job.PropHeader, "true"},
			map[string]string{"a": "h\n1\n2\n", "b": "h\n"}, []string{"h\n1\n", "h\n2\n"}},
		"a sweep in two maps": {[]string{job.PropInputFormat, "nline", job.PropMaps, "2"},
			map[string]string{"a": "1\n2\n3\n"}, []string{"1\n2\n", "3\n"}},
		"packed files": {[]string{job.PropMaps, "2"},
			map[string]string{"a": "1", "b": "2", "c": "3", "d": "4"}, []string{"1\n2\n", "3\n4\n"}},
		"packed files share only an equal header": {[]string{job.PropMaps, "1", job.PropHeader, "true"},
			map[string]string{"a": "h\n1\n", "b": "\ufeffh\r\n2\r\n", "c": "g\n3\n"}, []string{"h\n1\n2\n", "g\n3\n"}},
		"a file cut for the maps asked for": {[]string{job.PropMaps, "2"},
			map[string]string{"a": "1\n22\n3\n4"}, []string{"1\n22\n", "3\n4\n"}},
		"Hadoop's combining format": {[]string{job.PropInputFormat, "org.apache.hadoop.mapred.lib.CombineTextInputFormat", propMaxSplit, "4"},
			map[string]string{"a": "1\n", "b": "2\n", "c": "3\n"}, []string{"1\n2\n", "3\n"}},
	} {
		var got []string
		for _, entries := range readMaps(t, with(nil, c.properties...), c.files) {
			got = append(got, asLines(entries))
		}
		same(t, name, c.want, got)
	}
}

func TestUnevenFilesArePackedIntoTheMapsAskedFor(t *testing.T) {
	files := map[string]string{}
	for i := range 600 {
		files[fmt.Sprintf("%04d", i)] = strings.Repeat("x\n", i*i%17)
	}
	layout, err := planOf(t, job.Properties{job.PropMaps: "40"}, files)
	check(t, err)
	same(t, "maps", 40, len(layout.Splits))
	for i, split := range layout.Splits {
		if mean := layout.Bytes / 40; split.Size() < mean*3/4 || split.Size() > mean*5/4 {
			t.Errorf("map %d has %d bytes, and the mean is %d", i, split.Size(), mean)
		}
	}
}

func TestWarnings(t *testing.T) {
	const lines = "1\n2\n3\n4\n5\n6\n7\n8\n"
	small := job.Properties{job.PropSplitSize: "4"}
	for _, c := range []struct {
		extension string
		p         job.Properties
		want      string
	}{
		{".csv", small, "--header"},
		{".CSV", small, "--header"},
		{".csv", job.Properties{job.PropMaps: "1"}, "follows another file"},
		{".fastq", small, "--record-lines 4"},
		{".fastq", with(small, job.PropHeader, "true"), "--record-lines 4"},
		{".fastq", with(small, job.PropRecordLines, "2"), "--record-lines 4"},
		{".csv", with(small, job.PropRecordLines, "2"), "--header"},
		{".fasta", small, "--no-split"},
		{".fasta", with(small, job.PropRecordLines, "2"), ""},
		{".txt", job.Properties{propDelimiter: `\n\n`}, "a backslash and an n"},
		{".txt", with(keyValueInput, propDelimiter, ";"), "is ignored"},
		{".txt", with(keyValueInput, propInputSeparator, "::"), "single byte"},
		{".txt", job.Properties{propOutputSeparator: `\t`}, "backslash included"},
		{".txt", job.Properties{"mapreduce.fieldsel.data.field.separator": `\|`}, "backslash included"},
		{".txt", job.Properties{propOutputSeparator: `\`}, ""},
		{".txt", small, ""},
		{".csv", nil, ""},
		{".csv", with(small, job.PropHeader, "true"), ""},
		{".fastq", with(small, job.PropRecordLines, "4"), ""},
		{".fasta", with(small, job.PropNoSplit, "true"), ""},
		{".fasta", with(small, propDelimiter, "\n>"), ""},
	} {
		layout, err := planOf(t, c.p, map[string]string{"a" + c.extension: lines, "b" + c.extension: lines})
		check(t, err)
		wantWarning(t, layout, fmt.Sprint(c.extension, c.p), c.want)
	}
}

func TestWarningsAboutContent(t *testing.T) {
	cut := job.Properties{job.PropHeader: "true", job.PropSplitSize: "2"}
	for _, c := range []struct {
		p          job.Properties
		text, want string
	}{
		{cut, "h\n\"a\nb\"\nc\n", "line breaks in quoted fields"},
		{cut, "h\n\"a\"\"b\"\nc\n", ""},
		{job.Properties{job.PropHeader: "true"}, "h\n\"a\nb\"\nc\n", ""},
		{job.Properties{job.PropInputFormat: "nline", job.PropLinesPerMap: "9"}, "a\n \n\n", "line 2 of"},
	} {
		layout, err := planOf(t, c.p, map[string]string{"a.csv": c.text})
		check(t, err)
		wantWarning(t, layout, c.text, c.want)
	}
}

func TestWarningThatSeparateInputsAreNotPacked(t *testing.T) {
	dir := tree(t, map[string]string{"a": "1\n", "b": "2\n", "c": "3\n"})
	for want, inputs := range map[string][]string{
		"3 maps, not 1": {dir + "/a", dir + "/b", dir + "/c"},
		"":              {dir + "/*"},
	} {
		layout, err := Plan(&job.Spec{Properties: job.Properties{job.PropMaps: "1"}, Inputs: inputs})
		check(t, err)
		wantWarning(t, layout, fmt.Sprint(inputs), want)
	}
}

func TestWarningThatABuiltInTakesHeadersForData(t *testing.T) {
	dir := tree(t, map[string]string{"a": "h\n1\n", "b": "h\n2\n"})
	for _, mappers := range [][]job.Program{nil, {{Kind: job.Builtin, Text: "@fieldsel"}}} {
		layout, err := Plan(&job.Spec{Properties: job.Properties{job.PropHeader: "true"}, Inputs: []string{dir}, Mappers: mappers})
		check(t, err)
		wantWarning(t, layout, fmt.Sprint(mappers), "each of the 2 maps gets the header")
	}
}

// wantWarning checks for just one warning, which holds want, or for none if that is empty.
func wantWarning(t *testing.T, layout Layout, what, want string) {
	t.Helper()
	if got := layout.Warnings; len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
		t.Errorf("%q: got warnings %q, want %q", what, got, want)
	}
}

func TestWhatIsNotTextIsRefusedByName(t *testing.T) {
	var archive bytes.Buffer
	check(t, tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "reads"}))
	files := map[string]string{
		"\xff\xfea\x00\n\x00":                          "UTF-16",
		"\xfe\xff\x00a\x00\n":                          "UTF-16",
		"a\x00b\x00\xac\x20c\x00d\x00\n\x00":           "UTF-16LE",
		"\x00a\x00b\x00c\x00\n":                        "UTF-16BE",
		"\xff\xfe\x00\x00a\x00\x00\x00":                "UTF-32",
		"\xfd7zXZ\x00\x00":                             "xz",
		"PK\x03\x04":                                   "zip",
		archive.String():                               "tar",
		recorded(t, "sequencefile/text-none.seq").data: "--input-format sequencefile",
	}
	for _, codec := range codecNames {
		file := written(t, compressing(codec), someEntries(100, 10))
		files[file.data] = strings.TrimPrefix(file.name, "part-00000")
	}
	for data, want := range files {
		_, err := planOf(t, nil, map[string]string{"odd": data})
		wantError(t, err, "/odd", want)
		_, err = memoryFile{"odd", data}.read(nil)
		wantError(t, err, "odd", want)
	}
	packed := written(t, with(compressing("gzip"), propOutputSeparator, "\xfe"), []entry{{Key: "\xff"}})
	_, err := planOf(t, nil, map[string]string{packed.name: packed.data})
	wantError(t, err, packed.name, "UTF-16")
	_, err = planOf(t, sequenceInput, map[string]string{packed.name: packed.data})
	wantError(t, err, packed.name, "gzip as a whole", "unpack it")

	for _, text := range []string{"SEQ\tA\n", "SEQUENCE\n", "BZh9\n", "x^2\n", "PAR1\t7\n", "a\x00b\n", "\x00\n"} {
		got, err := memoryFile{"text", text}.readBlocks(nil)
		check(t, err)
		same(t, "text", text, got)
	}
}

func TestBadRequests(t *testing.T) {
	for want, p := range map[string]job.Properties{
		"no input format":            {job.PropInputFormat: "csv"},
		"no output format":           {job.PropOutputFormat: "csv"},
		"no codec":                   compressing("lzo"),
		"NONE, RECORD or BLOCK":      sequenceOutput("SOME", "gzip"),
		"does not know the class":    with(sequenceOutput("NONE", "gzip"), propOutputKeyClass, "my.Point"),
		"not a SequenceFile":         sequenceInput,
		"are for text":               with(sequenceInput, job.PropHeader, "true"),
		"whole number":               {job.PropSplitSize: "0"},
		"1 of its 2 lines":           {job.PropSplitSize: "1", job.PropRecordLines: "2"},
		"longer than the limit of 2": {job.PropInputFormat: "nline", job.PropMaxRecord: "2"},
	} {
		_, err := planOf(t, p, map[string]string{"in": "1\n2\nthree\n"})
		wantError(t, err, want)
	}
	_, err := planOf(t, job.Properties{job.PropInputFormat: "nline"}, map[string]string{"in.gz": ""})
	wantError(t, err, "in.gz", "unpack it")
	_, err = planOf(t, job.Properties{job.PropSplitSize: "1"}, map[string]string{"in": strings.Repeat("\n", job.MaxTasks+1)})
	wantError(t, err, "limit of 1000000 tasks")
}

func TestOddDirectoryEntries(t *testing.T) {
	for want, create := range map[string]func(path string) error{
		"pipe, socket or device": func(path string) error { return syscall.Mkfifo(path, 0o600) },
		"which does not exist":   func(path string) error { return os.Symlink("gone", path) },
		"directory that holds":   func(path string) error { return os.Symlink(".", path) },
	} {
		root := t.TempDir()
		check(t, create(root+"/odd"))
		_, err := Plan(&job.Spec{Inputs: []string{root}, Properties: job.Properties{job.PropRecursive: "true"}})
		wantError(t, err, root+"/odd", want)
	}
}

func TestNamesAreNotPatternsWhereTheyExist(t *testing.T) {
	root := tree(t, map[string]string{"run[1]/a, b'é": "", "run[1]/c": "", "run1/c": ""})
	layout, err := Plan(&job.Spec{Inputs: []string{root + "/run[1]/c", root + "/run[1]/*"}})
	check(t, err)
	var got []string
	for _, split := range layout.Splits {
		got = append(got, fmt.Sprint(split.Chunks[0].Input, strings.TrimPrefix(split.Chunks[0].Path, root)))
	}
	same(t, "files", []string{"0/run[1]/c", "1/run[1]/a, b'é", "1/run[1]/c"}, got)
}
