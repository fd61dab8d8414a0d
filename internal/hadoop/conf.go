package hadoop

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/job"
)

const propDefaultFS = "fs.defaultFS"

// confDir is where Hadoop would look for its site's files, or "".
func confDir() string {
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		return cmp.Or(os.Getenv("HADOOP_CONF_DIR"), filepath.Join(home, "etc", "hadoop"))
	}
	return os.Getenv("HADOOP_CONF_DIR")
}

// Properties lays the sources of properties over each other: the site's files, -conf, -fs, -D and -jobconf.
func (o Options) Properties() (job.Properties, error) {
	p := job.Properties{}
	if dir := confDir(); dir != "" {
		for _, name := range []string{"core-site.xml", "mapred-site.xml"} {
			if err := readConf(filepath.Join(dir, name), p); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	for _, file := range slices.Concat(o["conf"], o["additionalconfspec"]) {
		if err := readConf(file, p); err != nil {
			return nil, err
		}
	}
	if uri := cmp.Or(o.first("dfs"), o.first("fs")); uri != "" {
		p[propDefaultFS] = uri
	}
	for _, definition := range slices.Concat(o["D"], o["jobconf"]) {
		if name, value, ok := strings.Cut(definition, "="); ok {
			p.Set(strings.TrimSpace(name), value)
		}
	}
	expandHonoured(p)
	return p, nil
}

func readConf(file string, into job.Properties) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	var conf struct {
		XMLName    xml.Name `xml:"configuration"`
		Properties []struct {
			Name           string `xml:"name"`
			Value          string `xml:"value"`
			NameAttribute  string `xml:"name,attr"`
			ValueAttribute string `xml:"value,attr"`
		} `xml:"property"`
		Includes []struct{} `xml:"include"`
	}
	if err := xml.Unmarshal(data, &conf); err != nil {
		return fmt.Errorf("%s is not a Hadoop configuration in UTF-8: %w", file, err)
	}
	if len(conf.Includes) > 0 {
		return fmt.Errorf("%s includes another file, which hrun does not follow; give each with -conf", file)
	}
	for _, property := range conf.Properties {
		if name := strings.TrimSpace(cmp.Or(property.Name, property.NameAttribute)); name != "" {
			into.Set(name, cmp.Or(property.Value, property.ValueAttribute))
		}
	}
	return nil
}
