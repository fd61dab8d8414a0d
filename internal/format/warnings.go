package format

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/format/compression"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
)

const (
	csvFlags   = "--header to give every map the first line, or --no-split"
	fastqFlags = "--record-lines 4"
	fastaFlags = "--no-split"
	fastqLines = 4
)

// recordFlags are the flags that keep whole the records of files with these extensions.
var recordFlags = map[string]string{
	".csv":   csvFlags,
	".fastq": fastqFlags, ".fq": fastqFlags,
	".fasta": fastaFlags, ".fa": fastaFlags, ".fna": fastaFlags, ".faa": fastaFlags,
}

func recordFlagsOf(path string) string {
	if compression.ByExtension(path) != nil {
		path = strings.TrimSuffix(path, filepath.Ext(path))
	}
	return recordFlags[strings.ToLower(filepath.Ext(path))]
}

// warnOfSettings warns of properties that are unlikely to do what was meant.
func (p *planner) warnOfSettings(properties job.Properties) {
	if separator := properties[propInputSeparator]; len(separator) > 1 && p.kind == keyValueKind {
		p.warn("as in Hadoop, the key separator %q acts as the single byte %q", separator, []byte{p.separator})
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if value := properties[name]; strings.HasSuffix(name, ".separator") && len(value) > 1 && value[0] == '\\' {
			p.warn(`%s is literal text, its backslash included; leave that out, or for a tab write $'\t' in bash`, name)
		}
	}
	switch delimiter := properties[propDelimiter]; {
	case delimiter != "" && p.delimiter == nil:
		p.warn("%s is ignored, as it is only for the text input format", propDelimiter)
	case strings.Contains(delimiter, `\n`):
		p.warn(`in %s, \n is a backslash and an n; for line ends, write it in bash as $'%s'`, propDelimiter, delimiter)
	}
}

// warnOfOrder warns of sorting that does not suit the keys of the input.
func (p *planner) warnOfOrder(spec *job.Spec) {
	if p.kind == keyValueKind && p.separator == '\t' && len(spec.Mappers) == 0 && order.TabFieldsNeeded(spec.Properties) > 1 {
		p.warn("keys of key-value input end at the first tab, and have no second field to sort or partition by; " +
			"read the input as text")
	}
}

// warnOfUnpacked explains why --maps did not pack the files that a shell made of a pattern.
func (p *planner) warnOfUnpacked(inputs int) {
	if p.sharesOut() && int64(min(inputs, len(p.Splits))) > 2*p.maps {
		p.warn("there are %d maps, not %d, as files share a map only within one INPUT; "+
			"name their directory, or put the pattern in quotes", len(p.Splits), p.maps)
	}
}

// warnOfCutRecords warns, once for each kind, of files that are cut or joined as if they held nothing but lines.
func (p *planner) warnOfCutRecords() {
	if p.delimiter != nil || p.kind == sequenceKind {
		return
	}
	settled := map[string]bool{
		"": true, csvFlags: p.header, fastaFlags: p.recordLines > 1, fastqFlags: p.recordLines%fastqLines == 0,
	}
	multiline := map[string]bool{}
	for _, f := range p.files {
		if f.multiline {
			multiline[f.Path] = true
		}
	}
	for _, split := range p.Splits {
		last := split.Chunks[len(split.Chunks)-1]
		switch flags := recordFlagsOf(last.Path); {
		case last.Start > 0 && multiline[last.Path]:
			clear(multiline)
			p.warn("%s seems to have line breaks in quoted fields, where it may be cut; use --no-split", last.Path)
		case settled[flags]:
		case last.Start > 0:
			settled[flags] = true
			p.warn("%s is cut into several maps at any line; if that breaks it, use %s", last.Path, flags)
		case len(split.Chunks) > 1 && flags == csvFlags:
			settled[flags] = true
			p.warn("%s follows another file in one map; if its first line is a header, use --header", last.Path)
		}
	}
}

// warnOfHeaders warns if the copies of a header go to a mapper that cannot know them from data.
func (p *planner) warnOfHeaders(mappers []job.Program) {
	if p.header && len(p.Splits) > 1 && (len(mappers) == 0 || mappers[0].Kind == job.Builtin) {
		p.warn("each of the %d maps gets the header, which a built-in mapper takes for data; "+
			"to drop it, put --mapper 'tail -n +2' first", len(p.Splits))
	}
}

// hasOpenQuote says whether one of a file's first lines ends inside quotes.
func hasOpenQuote(file *source) bool {
	start := make([]byte, min(probeSize, file.size))
	n, _ := file.ReadAt(start, 0) // reading the header reports a failure
	for line := range bytes.Lines(start[:bytes.LastIndexByte(start[:n], '\n')+1]) {
		if bytes.Count(line, []byte{'"'})%2 == 1 {
			return true
		}
	}
	return false
}

// warnOfBlank warns of the first blank line of a sweep, which would run the mapper without parameters.
func (p *planner) warnOfBlank(f *inputFile, number int, line []byte) {
	if p.kind == nLineKind && p.recordLines == 1 && !p.warnedOfBlank && len(bytes.TrimSpace(line)) == 0 {
		p.warnedOfBlank = true
		p.warn("line %d of %s is blank, and goes to a mapper like any other; remove it if it is a slip", number, f.Path)
	}
}
