package vfs

import (
	"path/filepath"

	"github.com/hrun/hrun/internal/codec"
)

// Load reads a document.
func Load[T any](fsys FS, path string) (*T, error) {
	data, err := ReadFile(fsys, path)
	if err != nil {
		return nil, err
	}
	return parse[T](path, data)
}

// Store replaces a document.
func Store(fsys FS, path string, v any) error { return replace(fsys, path, codec.Document(v)) }

// LoadOnce reads a write-once document.
func LoadOnce[T any](fsys FS, path string) (*T, error) {
	return Load[T](fsys, filepath.Join(path, onceFile))
}

// StoreOnce offers v as a write-once document, and returns the one that stands.
func StoreOnce[T any](fsys FS, path string, v *T) (*T, error) {
	offered := codec.Document(v)
	standing, err := writeOnce(fsys, path, offered)
	if err != nil {
		return nil, err
	}
	if string(standing) == string(offered) {
		return v, nil
	}
	return parse[T](path, standing)
}

func parse[T any](path string, data []byte) (*T, error) {
	v := new(T)
	if err := codec.ParseDocument(path, data, v); err != nil {
		return nil, err
	}
	return v, nil
}
