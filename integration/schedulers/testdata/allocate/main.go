// Allocate is a Go program that serves HTTP and holds 512 MiB.
package main

import (
	"fmt"
	"net/http"
	"runtime"
)

func main() {
	go http.ListenAndServe("127.0.0.1:0", nil)
	var held [][]byte
	for range 32 {
		held = append(held, make([]byte, 16<<20))
	}
	runtime.KeepAlive(held)
	fmt.Println("held=512M")
}
