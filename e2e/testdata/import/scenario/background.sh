#!/bin/bash
kubectl create namespace shop
touch /root/.ready
