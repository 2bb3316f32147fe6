apiVersion: v2
name: page
version: 1.0.0
