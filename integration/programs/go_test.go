package programs

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestManualsGoProgram(t *testing.T) {
	w := newWorkspace(t, files{"in": "to be or\nnot to be\n"})
	w.write(files{"main.go": w.manualsProgram("go")})
	w.must(build(filepath.Join(w.dir, "words"), filepath.Join(w.dir, "main.go")))
	want := files{"part-00000": "be\t2\nnot\t1\nor\t1\nto\t2\n"}
	w.run(0, "./words", "in", "local")
	w.equal(w.output("local"), want)

	// The nodes of this cluster are plain hrun, and know nothing of the program.
	master, _ := w.run(0, hrun, "cluster", "start", "--scheduler", "local", "-c", "1", "-w", "2m")
	master = strings.TrimSpace(master)
	defer w.run(0, "./words", "cluster", "stop", master)
	w.run(0, "./words", "-jt", master, "in", "kept")
	w.equal(w.output("kept"), want)
}
