package codec

import (
	"bytes"
	"fmt"
)

// A NewerError is a stored file in a format that only a later hrun knows.
type NewerError struct {
	Path           string
	Version, Known int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s is in format version %d, and this hrun reads up to version %d; use the newer hrun that wrote it",
		e.Path, e.Version, e.Known)
}

// documentVersion covers everything in cluster, job and staging directories but the journal.
const documentVersion = 1

// Document encodes v for storage, behind the format version.
func Document(v any) []byte { return AppendFrame(AppendFrame(nil, documentVersion), v) }

// ParseDocument decodes what Document encoded and was stored at path.
func ParseDocument(path string, data []byte, v any) error {
	frames := bytes.NewReader(data)
	var version int
	_, err := ReadFrame(frames, len(data), &version)
	if version > documentVersion {
		return &NewerError{Path: path, Version: version, Known: documentVersion}
	}
	if err == nil {
		_, err = ReadFrame(frames, len(data), v)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}
