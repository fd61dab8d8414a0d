package proc

import (
	"os"
	"path/filepath"
	"sync"
	"time"
)

// pathMemory is how long a search is remembered: long enough to spare short tasks a walk over
// network mounts, and too short to hide a newly installed program.
const pathMemory = time.Second

type pathCache struct {
	sync.Mutex
	since time.Time
	found map[[2]string]string
}

// LookPath returns the executable file called name in the directories of path, or "". Relative
// directories are taken from dir, and give a relative result.
func LookPath(name, path, dir string) string {
	for _, entry := range filepath.SplitList(path) {
		file := filepath.Join(entry, name)
		full := file
		if !filepath.IsAbs(file) {
			file, full = "./"+file, filepath.Join(dir, file)
		}
		if info, err := os.Stat(full); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return file
		}
	}
	return ""
}

// LookPath is the function of that name, with a short memory.
func (s *Supervisor) LookPath(name, path, dir string) string {
	cache, key := &s.paths, [2]string{name, path}
	cache.Lock()
	defer cache.Unlock()
	if time.Since(cache.since) > pathMemory {
		cache.since, cache.found = time.Now(), map[[2]string]string{}
	}
	file, ok := cache.found[key]
	if !ok {
		if file = LookPath(name, path, dir); filepath.IsAbs(file) {
			cache.found[key] = file
		}
	}
	return file
}
