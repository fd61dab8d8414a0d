// Package env builds the environment of tasks from those of the submitter and the node.
// An environment is a list of NAME=value, whose bytes are never interpreted.
package env

import (
	"os"
	"slices"
	"strings"
)

// Capture returns this process's environment, to be a job's first layer.
func Capture() []string { return slices.DeleteFunc(os.Environ(), isInternal) }

// Build lays three environments over each other: the submitter's, what belongs to the node or its
// scheduler, and the variables given explicitly. The submitter's copy of a variable that describes a
// host, a login or a batch job is dropped even if the node has none.
func Build(submitter, node, explicit []string) []string {
	theirs, ours := placeOf(submitter), placeOf(node)
	var owned []string
	for _, entry := range node {
		if name := nameOf(entry); ours.owns(name) || isSiteSetting(name) || ours.otherUser(theirs) && isAccount(name) {
			owned = append(owned, entry)
		}
	}
	built := slices.DeleteFunc(overlay(submitter, owned), func(entry string) bool {
		return isInternal(entry) || theirs.owns(nameOf(entry)) && !slices.Contains(owned, entry)
	})
	return overlay(built, explicit)
}

// overlay returns base with the entries of top, each in the place of the one that it replaces.
func overlay(base, top []string) []string {
	var result []string
	places := map[string]int{}
	for _, entry := range slices.Concat(base, top) {
		if place, ok := places[nameOf(entry)]; ok {
			result[place] = entry
		} else {
			places[nameOf(entry)] = len(result)
			result = append(result, entry)
		}
	}
	return result
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

func lookup(environ []string, name string) string {
	for _, entry := range environ {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
