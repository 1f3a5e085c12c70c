// Prints the API surface of the package in a folder, as go/doc reads it.
package main

import (
	"encoding/json"
	"go/build"
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"strings"
)

func main() {
	folder := os.Args[len(os.Args)-1]
	built := func(file fs.FileInfo) bool {
		matches, _ := build.Default.MatchFile(folder, file.Name())
		return matches && !strings.HasSuffix(file.Name(), "_test.go")
	}
	packages, err := parser.ParseDir(token.NewFileSet(), folder, built, 0)
	if err != nil {
		panic(err)
	}
	surface := []map[string]any{}
	add := func(functions []*doc.Func, values []*doc.Value) {
		for _, function := range functions {
			surface = append(surface, map[string]any{"name": function.Name, "kind": "function"})
		}
		for _, value := range values {
			for _, name := range value.Names {
				if token.IsExported(name) {
					surface = append(surface, map[string]any{"name": name, "kind": "constant"})
				}
			}
		}
	}
	for _, parsed := range packages {
		read := doc.New(parsed, folder, doc.AllMethods)
		add(read.Funcs, append(read.Consts, read.Vars...))
		for _, each := range read.Types {
			add(each.Funcs, append(each.Consts, each.Vars...))
			methods := []string{}
			for _, method := range each.Methods {
				methods = append(methods, method.Name)
			}
			entry := map[string]any{"name": each.Name, "kind": "class", "instance_methods": methods}
			surface = append(surface, entry)
		}
	}
	json.NewEncoder(os.Stdout).Encode(surface)
}
