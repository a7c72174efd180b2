"""Trained networks that play without torch: their inputs, their files and the champion."""
