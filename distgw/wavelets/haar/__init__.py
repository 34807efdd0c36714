"""Haar wavelets on spanning trees and dendrograms."""
