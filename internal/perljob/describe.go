package perljob

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/vfs"
)

const (
	descriptionVersion = "1"
	// PropHadoopPrefix holds the attribute hadoop_prefix, if the script gave it.
	PropHadoopPrefix = "hrun.hadoop.prefix"
)

// A description is what Hadoop::Runner::Launcher says of a job: each name's values.
type description map[string][]string

func (d description) get(name string) string { return cmp.Or(d[name]...) }

func readDescription(file string) (description, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the Perl job: %w", err)
	}
	fields, _ := parseFields(data)
	d := description{}
	for ; len(fields) >= 2; fields = fields[2:] {
		d[fields[0]] = append(d[fields[0]], fields[1])
	}
	if d.get("version") != descriptionVersion {
		return nil, fmt.Errorf("%s was not written by this hrun's Hadoop::Runner; put what `hrun perl-lib` prints on PERL5LIB", file)
	}
	return d, nil
}

// Describe adds to spec the job that a script's run has written to file. What the flags have set stays.
func Describe(file string, spec *job.Spec) error {
	d, err := readDescription(file)
	if err != nil {
		return err
	}
	if spec.Properties == nil {
		spec.Properties = job.Properties{}
	}
	if err := d.setPrograms(spec); err != nil {
		return err
	}
	d.setProperties(spec)
	spec.Name = cmp.Or(spec.Name, spec.Properties[job.PropName], filepath.Base(d.get("script")))
	spec.Script = job.Script{Args: d["argument"], Include: d["include"], Changed: d["variable"]}
	if !vfs.SameFile(d.get("directory"), spec.Dir) {
		spec.Script.Dir = d.get("directory")
	}
	spec.CopyEnv = append(append(spec.CopyEnv, d["copy"]...), d["variable"]...)

	properties := spec.Properties.Read()
	properties.Bool(propReplaceInvalid, false)
	return properties.Err()
}

func (d description) setPrograms(spec *job.Spec) error {
	script := job.Program{Kind: job.Perl, Text: d.get("script")}
	if len(spec.Mappers) > 0 {
		return errors.New("a Perl job's mapper is the one in its script; leave out --mapper")
	}
	spec.Mappers = []job.Program{script}
	if spec.Combiner.Kind == job.Absent && d.get(string(program.Combiner)) != "" {
		spec.Combiner = script
	}
	if spec.Reducer.Kind == job.Absent && d.get(string(program.Reducer)) != "" {
		spec.Reducer = script
	}
	overridden := spec.Properties[job.PropPartitioner] != "" || spec.Properties.Read().Bool(job.PropTotalOrder, false)
	spec.OwnPartitioner = d.get(partitionerRole) != "" && !overridden
	return nil
}

func (d description) setProperties(spec *job.Spec) {
	setDefault := func(name, value string) {
		if spec.Properties[name] == "" && value != "" {
			spec.Properties[name] = value
		}
	}
	setDefault(job.PropInputFormat, d.get("input_format"))
	setDefault(job.PropOutputFormat, d.get("output_format"))
	if d.get("output_compression") == "1" {
		setDefault(job.PropCompress, "true")
	}
	setDefault(PropHadoopPrefix, d.get("hadoop_prefix"))
	setDefault(propInterpreter, d.get("interpreter"))
	setDefault(propFingerprint, fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(d["fingerprint"], " ")))))
	for _, role := range roles {
		setDefault(propClassPrefix+role, d.get(role))
	}
}
