#!/bin/bash
mkdir /etc/shop
