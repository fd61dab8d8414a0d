package hadoop

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Version is the Hadoop whose results hrun reproduces.
const Version = "3.4.2"

// Names are those under which hrun stands in for Hadoop's commands.
var Names = []string{"hadoop", "mapred", "hdfs"}

// installMark tells a directory that Install made from a real Hadoop's.
const installMark = "share/hadoop/hrun"

const coreSite = `<configuration>
  <!-- Paths without a scheme are local. With this property they lie under hrun's hdfs_root:
  <property><name>fs.defaultFS</name><value>hdfs:///</value></property>
  -->
</configuration>
`

// Install makes a directory that serves as HADOOP_HOME, or points an earlier one at this binary.
func Install(dir, binary string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 && !exists(filepath.Join(dir, installMark)) {
		return fmt.Errorf("%s already holds %s; name a new directory", dir, entries[0].Name())
	}
	for _, file := range [][2]string{
		{installMark, "Made by `hrun hadoop install`.\n"},
		{"share/hadoop/tools/lib/hadoop-streaming-" + Version + ".jar", ""},
		{"etc/hadoop/core-site.xml", coreSite},
	} {
		if path := filepath.Join(dir, file[0]); !exists(path) {
			if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
				return err
			}
			if err := os.WriteFile(path, []byte(file[1]), 0o666); err != nil {
				return err
			}
		}
	}
	if err := os.Mkdir(filepath.Join(dir, "bin"), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for _, name := range Names {
		link := filepath.Join(dir, "bin", name)
		if _, err := os.Readlink(link); err == nil {
			os.Remove(link)
		}
		if err := os.Symlink(binary, link); err != nil {
			return err
		}
	}
	return nil
}
