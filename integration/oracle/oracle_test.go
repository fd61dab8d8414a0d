//go:build cluster

// Package oracle exchanges files with real Hadoop. It needs Java and HADOOP_ORACLE_DIR, but no cluster.
package oracle

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A workspace is a directory with hrun in it.
type workspace struct {
	*testing.T
	dir string
}

func newWorkspace(t *testing.T) workspace {
	t.Parallel()
	w := workspace{t, t.TempDir()}
	w.run("go", "build", "-o", w.path("hrun"), "../../cmd/hrun")
	return w
}

func (w workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w workspace) run(program string, args ...string) string {
	w.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(w.Context(), program, args...)
	command.Env, command.Stderr = append(os.Environ(), "HRUN_HOME="+w.path("home")), &stderr
	output, err := command.Output()
	if err != nil {
		w.Fatalf("%s %.300s: %v\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	return string(output)
}

func (w workspace) write(name, text string) string {
	if err := os.WriteFile(w.path(name), []byte(text), 0o644); err != nil {
		w.Fatal(err)
	}
	return w.path(name)
}

// A part is a file that hrun wrote, and the text that it should hold.
type part struct{ flags, path, text string }

// convert runs a job that copies text to one part file.
func (w workspace) convert(text, flags string) part {
	output, err := os.MkdirTemp(w.dir, "out")
	if err != nil {
		w.Fatal(err)
	}
	w.run(w.path("hrun"), append(strings.Fields(flags), "-r", "0", w.write("in", text), output)...)
	paths, _ := filepath.Glob(output + "/part-*")
	if len(paths) != 1 {
		w.Fatalf("%s wrote %q", flags, paths)
	}
	return part{flags, paths[0], text}
}

// awkwardText has empty keys and values, bytes that are not UTF-8, and a value that does not shrink and is
// longer than the buffers of Hadoop's codecs.
func awkwardText() string {
	random := rand.New(rand.NewPCG(1, 2))
	text := []byte("empty\t\n\tno key\ncafé\t灯台\ttab\nlong\t")
	for range 600_000 {
		text = append(text, byte(' '+random.IntN(224)))
	}
	text = append(text, '\n')
	for i := range 300 {
		text = fmt.Appendf(text, "%d\t%s\n", i, strings.Repeat("pebble ", random.IntN(200)))
	}
	return string(text)
}

var codecs = []string{"gzip", "deflate", "bzip2", "zstd", "snappy", "lz4"}

var writables = map[string][]string{
	"ByteWritable":    {"-128", "0", "127"},
	"ShortWritable":   {"-32768", "256", "32767"},
	"IntWritable":     {"-2147483648", "1", "2147483647"},
	"LongWritable":    {"-9223372036854775808", "9223372036854775807"},
	"VIntWritable":    {"-2147483648", "-113", "-112", "127", "128", "65536"},
	"VLongWritable":   {"-9223372036854775808", "-257", "4294967296", "9223372036854775807"},
	"FloatWritable":   {"-0.0", "0.1", "1.0E7", "NaN", "-Infinity"},
	"DoubleWritable":  {"3.0", "1.0E-4", "1.7976931348623157E308", "Infinity"},
	"BooleanWritable": {"true", "false"},
	"NullWritable":    {"(null)"},
	"BytesWritable":   {"", "00", "0a 0d 09 ff"},
}

func TestHadoopReadsWhatHrunWrites(t *testing.T) {
	const (
		sequence = "--output-format sequencefile -D io.seqfile.compress.blocksize=50000 "
		byRecord = " -D mapreduce.output.fileoutputformat.compress.type=RECORD"
	)
	w := newWorkspace(t)
	formats := []string{sequence}
	for _, codec := range codecs {
		compress := "--compress " + codec
		formats = append(formats, compress, sequence+compress, sequence+compress+byRecord)
	}
	var parts []part
	text := awkwardText()
	for _, flags := range formats {
		parts = append(parts, w.convert("", flags), w.convert(text, flags))
	}
	for class, values := range writables {
		text := ""
		for _, value := range values {
			text += value + "\t" + value + "\n"
		}
		flags := fmt.Sprintf("%s -D mapreduce.job.output.key.class=%s -D mapreduce.job.output.value.class=%[2]s", sequence, class)
		parts = append(parts, w.convert(text, flags))
		if class == "NullWritable" { // its values are streams of no bytes
			for _, codec := range codecs {
				parts = append(parts, w.convert(text, flags+" --compress "+codec), w.convert(text, flags+byRecord+" --compress "+codec))
			}
		}
	}

	// One JVM prints them all, each followed by a line that tells where it ends.
	const end = "-- end of a file --\n"
	args := []string{"text", "-Dmapreduce.input.fileinputformat.split.maxsize=70000"}
	for _, p := range parts {
		args = append(args, p.path, w.write("end", end))
	}
	printed := strings.Split(w.run("./hadoop-oracle", args...), end)
	for i, p := range parts {
		if printed[i] != p.text {
			t.Errorf("%s: Hadoop read %d bytes, %.60[3]q; want %d, %.60[5]q", p.flags, len(printed[i]), printed[i], len(p.text), p.text)
		}
	}
}

// The recorded file's blocks are too short to use all of the table behind randomised blocks.
func TestHrunReadsHadoopsRandomisedBzip2(t *testing.T) {
	w := newWorkspace(t)
	text := strings.Repeat("row\tthe heron counts pebbles\n", 40_000)
	w.run("./hadoop-oracle", "sort", "-Dmapreduce.output.fileoutputformat.compress=true",
		"-Dmapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.BZip2Codec", w.write("in", text), w.path("out"))
	const flagByte = 14
	if packed, err := os.ReadFile(w.path("out/part-r-00000.bz2")); err != nil || packed[flagByte]&0x80 == 0 {
		t.Fatalf("Hadoop did not randomise the first block; error %v", err)
	}
	if got := w.run(w.path("hrun"), "cat", w.path("out")); got != text {
		t.Errorf("hrun read %d bytes that differ from the %d written", len(got), len(text))
	}
}
